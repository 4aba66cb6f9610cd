// What a browser is shown during a single sign-on, outside the provider's own pages.
import { escapeHtml, smallPage } from "../http/small-page.js";
import type { Account } from "./approvals.js";
import type { Waiter } from "./sign-on.js";

/** `problem` is what was wrong with `typed`. */
export function codePage(pageUrl: URL, problem = "", typed = ""): string {
  const form = `<form action="${escapeHtml(new URL("sign-in/start", pageUrl).href)}">
<input name="code" value="${escapeHtml(typed)}" aria-label="Code" placeholder="XXXX-XXXX-XXXX" maxlength="40" required autofocus
autocomplete="off" autocapitalize="characters" spellcheck="false"><button>Continue</button></form>`;
  return smallPage(
    "Sign in to netclode",
    problem || "Type the code that `netclode login` shows in your terminal.",
    form,
  );
}

/**
 * A provider that knows the browser asks nothing. Without this question, following a stranger's link would be enough to
 * sign the stranger's terminal in, or a program behind a forwarded port.
 */
export function questionPage({ user, admin }: Account, waiter: Waiter, sealed: string): string {
  const which =
    waiter.kind === "code" ? `The terminal that shows the code \`${waiter.code}\`` : "A terminal on this computer";
  return smallPage(
    `Sign a terminal in as ${user}?`,
    `${which} will reach ${admin ? "everyone's" : "all your"} sessions. Go on only if you have just run \`netclode login\` yourself.`,
    `<form method="post" action="approve?answer=${escapeHtml(sealed)}"><button>Sign in</button></form>`,
  );
}

export function donePage({ user }: Account): string {
  return smallPage(`Signed in as ${user}`, "Your terminal goes on in a moment. You can close this page.", "");
}

export function refusalPage(pageUrl: URL, message: string): string {
  return smallPage(
    "You are not signed in",
    message,
    `<p><a href="${escapeHtml(pageUrl.href)}">Back to netclode</a></p>`,
  );
}
