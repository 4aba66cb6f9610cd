// Previews in a real browser: from the page, under the real Vite, and through nginx.
import { createHash } from "node:crypto";
import type { Page } from "playwright-core";
import { expect, test } from "vitest";
import { Deferred } from "#lib/base/waiting.js";
import { EXTRA } from "../support/extra-tag.js";
import { freePort } from "../support/free-port.js";
import { ownLocalHost } from "../support/local-host.js";
import { PreviewClient, webApp } from "../support/preview-client.js";
import { serveIn } from "../support/shared-session.js";
import { expectAccessible } from "./support/accessibility.js";
import { DESKTOP, SMALL_PHONE, useBrowser, WebPage } from "./support/browser.js";
import { INSECURE_HOST } from "./support/chromium.js";
import { startNginx } from "./support/nginx.js";
import { usePageHost } from "./support/page-host.js";
import { startViteApp } from "./support/vite-app.js";

const host = usePageHost();
const browser = useBrowser();
const UPLOAD_BYTES = 64 * 2 ** 20;

/** Returns the tab that `action` opens. */
async function tabFrom(web: WebPage, action: () => Promise<unknown>) {
  const [tab] = await Promise.all([web.page.context().waitForEvent("page"), action()]);
  return tab;
}

async function openFromPage(web: WebPage, port: number) {
  await web.button(`Ports: ${port}`).click();
  return tabFrom(web, () => web.button(new RegExp(`^${port} node`)).click());
}

/** Everything that the app of `startViteApp` can do. */
async function useViteApp(tab: Page, setTitle: (title: string) => void) {
  const app = new WebPage(tab);
  await app.sees("First");
  await app.sees("open");
  await tab.evaluate("window.wasKept = true");
  // Vite's socket may still be opening, and a change before that would be missed.
  let changes = 0;
  const titleAfterChange = () => {
    changes++;
    setTitle(`Changed ${changes}`);
    return tab.locator("h1").textContent();
  };
  await expect.poll(titleAfterChange, { interval: 500 }).toMatch("Changed");
  expect(await tab.evaluate("[window.wasKept, document.cookie, window.opener]")).toEqual([true, "basket=7", null]);

  const upload = `fetch("/upload", { method: "POST", body: new Blob([new Uint8Array(${UPLOAD_BYTES}).fill(7)]) })`;
  const digest = createHash("sha256").update(Buffer.alloc(UPLOAD_BYTES, 7)).digest("hex");
  expect(await tab.evaluate(`${upload}.then((answer) => answer.text())`)).toBe(digest);
  await app.sees("uploaded");
  await app.button("Order").click();
  await app.sees("cookies: basket=7; order=item%3Dtea.");
}

test("a port appears on the page and opens with a tap, and the app can reach neither the token nor the API", async () => {
  const id = await host.session({ allow: ["none"] });
  const web = await browser.signedIn(host, id, SMALL_PHONE);
  await web.choose("Session menu", "Ports");
  await web.sees("Nothing listens yet");
  await expectAccessible(web.page);
  const { port, setTitle } = await startViteApp(host, id);
  await web.button(new RegExp(`^${port} node`)).waitFor();
  await web.button("Done").click();
  const tab = await openFromPage(web, port);
  await useViteApp(tab, setTitle);
  expect(new URL(tab.url()).hostname).toBe(`${port}--${id}.localhost`);

  const other = await serveIn(host, id, webApp());
  const otherTab = await tabFrom(web, () => web.button(new RegExp(`^${other} node`)).click());
  await new WebPage(otherTab).sees('"method":"GET"');
  expect(await otherTab.content()).not.toContain("netclode-preview");
  const statuses = [];
  tab.on("response", (response) => statuses.push(response.status()));
  const attempts = await tab.evaluate(
    async ([api, sibling]) => {
      const opens = (url) =>
        new Promise((resolve) => {
          Object.assign(new WebSocket(url.replace("http", "ws")), {
            onopen: () => resolve(true),
            onerror: () => resolve(false),
          });
        });
      const post = (url) => fetch(url, { method: "POST", mode: "no-cors", credentials: "include" }).catch(() => {});
      await post(`${api}/netclode.v1.SessionService/ListSessions`);
      await post(sibling);
      return [localStorage.length, await opens(`${api}/netclode.v1.TerminalService/Attach`), await opens(sibling)];
    },
    [host.url, otherTab.url()],
  );
  expect(attempts).toEqual([0, false, false]);
  expect(statuses.filter((status) => status !== 403)).toEqual([]);

  // The address that Vite prints means the session's localhost.
  await web.button("Done").click();
  await host.client().terminals.send(id, `\x03`);
  await web.button(`Ports: ${other}`).waitFor();
  await web.enter(`clear; xdg-open 'http://localhost:${other}/docs?page=2'`);
  const linked = await tabFrom(web, () => web.button("Open").click());
  await new WebPage(linked).sees('"url":"/docs?page=2"');

  await web.button("All sessions").click();
  await web.choose("Account", "Sign out");
  await web.button("Sign out").click();
  await expect.poll(async () => (await otherTab.reload()).status()).toBe(401);
  await new WebPage(otherTab).sees("Sign in to see this preview");
  await expectAccessible(otherTab);
});

test("through nginx with TLS and a wildcard domain, Vite needs no setting", EXTRA, async () => {
  const port = await freePort();
  const own = ownLocalHost({
    NETCLODE_PUBLIC_URL: `https://${INSECURE_HOST}:${port}`,
    NETCLODE_PREVIEW_DOMAIN: `*.preview.${INSECURE_HOST}`,
  });
  const id = await own.session();
  await startNginx(own.url, { front: "ssl http2", port });
  const vite = await startViteApp(own, id);
  const web = await browser.signedIn(own, id, { ...DESKTOP, ignoreHTTPSErrors: true });
  const tab = await openFromPage(web, vite.port);
  await useViteApp(tab, vite.setTitle);
  const hostname = `${vite.port}--${id}.preview.${INSECURE_HOST}`;
  expect(await tab.context().cookies()).toContainEqual(
    expect.objectContaining({
      name: expect.stringMatching(/^__Host-/),
      domain: hostname,
      secure: true,
      httpOnly: true,
    }),
  );
});

test("a phone with no wildcard DNS gets Vite on a port of its own", async () => {
  const port = await freePort();
  const own = ownLocalHost({ NETCLODE_LISTEN: `:${port}`, NETCLODE_PUBLIC_URL: `http://${INSECURE_HOST}:${port}` });
  const id = await own.session({ allow: ["none"] });
  const vite = await startViteApp(own, id);
  const tab = await openFromPage(await browser.signedIn(own, id, SMALL_PHONE), vite.port);
  await useViteApp(tab, vite.setTitle);
  expect(new URL(tab.url()).hostname).toBe(INSECURE_HOST);
  expect(await tab.evaluate("localStorage.length")).toBe(0);
});

test("the page that stands in for the app follows the session, and gives way when the app answers", async () => {
  const id = await host.session();
  const client = host.client();
  const port = await freePort();
  await client.sessions.pause(id);
  const web = await browser.blank(SMALL_PHONE);
  await web.page.goto((await client.previews.link(id, port, { path: "/deep" })).url);
  await web.sees("The session is paused");
  await expectAccessible(web.page);
  await client.sessions.resume(id);
  await web.sees(`Nothing listens on port ${port}`);
  await serveIn(host, id, webApp(port));
  await web.sees('"url":"/deep"');
});

test("a tab that gets no link is closed, and one that the browser blocks opens after a question", async () => {
  const { id, web, page } = await browser.atPrompt(host);
  const port = await serveIn(host, id, webApp());
  const release = new Deferred();
  const refusal = { status: 400, json: { code: "invalid_argument", message: "No link today." } };
  await page.route(/PreviewLink/, (route) => release.promise.then(() => route.fulfill(refusal)), { times: 1 });
  const waiting = await openFromPage(web, port);
  release.resolve();
  await web.sees("No link today.");
  await expect.poll(() => waiting.isClosed()).toBe(true);

  await page.evaluate("const real = open; window.open = () => { window.open = real; return null }; 0");
  await web.button(new RegExp(`^${port} node`)).click();
  await new WebPage(await tabFrom(web, () => web.button("Open").click())).sees('"method":"GET"');
});

test.for([SMALL_PHONE, DESKTOP])(
  "a port is made public and private again from the page, at $viewport.width px",
  async (device) => {
    const { id, web, page } = await browser.atPrompt(host, device);
    const port = await serveIn(host, id, `/* <img src=x> */ ${webApp()}`);
    await web.button(`Ports: ${port}`).waitFor();
    await expectAccessible(page);
    await web.button(`Ports: ${port}`).click();
    await web.sees("<img src=x>");
    await web.choose(`Actions for port ${port}`, "Make public for an hour");
    await web.button("Make public").click();
    await web.sees("Public until");
    await expectAccessible(page);
    const stranger = new PreviewClient(await page.locator(".public-note span").textContent(), host.url);
    expect(await stranger.status()).toBe(200);
    await web.choose(`Actions for port ${port}`, "Make private");
    await page.getByText("Public until").waitFor({ state: "detached" });
    expect(await stranger.status()).toBe(401);
  },
);
