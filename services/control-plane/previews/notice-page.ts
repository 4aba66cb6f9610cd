// Sends a notice: as a small page to a person, and as a line of text to a program.
import type { ServerResponse } from "node:http";
import { hashSource, SMALL_PAGE_POLICY, smallPage } from "../http/small-page.js";
import type { Notice } from "./notices.js";
import { STATE_PATH, type Visit, wantsPage } from "./visit.js";

/**
 * Asks for the state while the page is visible, more and more seldom. A page that simply reloaded would count as use,
 * and keep the session from its idle pause.
 */
const SCRIPT = `
  (async () => {
    for (let delayMs = 500; ; delayMs = Math.min(delayMs * 1.2, 5000)) {
      await new Promise((resolve) => setTimeout(resolve, delayMs));
      if (document.hidden) continue;
      const notice = await fetch("${STATE_PATH}").then((answer) => answer.json()).catch(() => undefined);
      if (notice === undefined) continue;
      if (!notice?.isPassing) return location.reload();
      if (document.querySelector("p").textContent === notice.text) continue;
      document.title = document.querySelector("h1").textContent = notice.title;
      document.querySelector("p").textContent = notice.text;
    }
  })();`;

const HEADERS = {
  "cache-control": "no-store",
  "content-security-policy": [
    SMALL_PAGE_POLICY,
    `script-src ${hashSource(SCRIPT)}`,
    "connect-src 'self'",
    "frame-ancestors 'self'",
  ].join("; "),
  "referrer-policy": "no-referrer",
  "x-content-type-options": "nosniff",
  "x-robots-tag": "noindex",
};

export function sendNotice(visit: Visit, notice: Notice): void {
  const { status, title, text } = notice;
  if (wantsPage(visit)) send(visit, status, "text/html", pageFor(notice, visit.request.method === "GET"));
  else send(visit, status, "text/plain", `netclode: ${title}. ${text}\n`);
}

/** Answers the script of a notice's page. Null says that the app answers. */
export function sendState(visit: Visit, notice: Notice | null): void {
  send(visit, 200, "application/json", JSON.stringify(notice));
}

/** Whatever `path` is, this leads to the same origin. */
export function sendToApp({ response }: Visit, cookie: string | undefined, path: string): void {
  const { pathname, search, hash } = new URL(`http://preview/${path}`);
  const location = pathname.replace(/^\/+/, "/") + search + hash;
  if (cookie) response.setHeader("set-cookie", cookie);
  (response as ServerResponse).writeHead(303, { ...HEADERS, location, "content-length": 0 }).end();
}

function send({ request, response }: Visit, status: number, type: string, body: string): void {
  request.resume();
  const headers = { ...HEADERS, "content-type": `${type}; charset=utf-8`, "content-length": Buffer.byteLength(body) };
  (response as ServerResponse).writeHead(status, headers).end(body);
}

/** `mayReload` is false after a form's post, which a reload would repeat. */
function pageFor({ title, text, isPassing }: Notice, mayReload: boolean): string {
  const waiting = `<p>This page opens the app as soon as it answers.</p><script>${SCRIPT}</script>`;
  return smallPage(title, text, isPassing && mayReload ? waiting : "");
}
