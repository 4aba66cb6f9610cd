// Single sign-on for `netclode login`: opens a browser if there is one, and always offers a code for one elsewhere.
import { clientWithoutToken, signOn } from "#clients/sdk/node/sign-on.js";
import { minuteOf, note } from "../console/output.js";
import { withProgress } from "../console/progress.js";
import { openBrowser } from "./open-browser.js";

export async function hasSignOn(url: string, signal: AbortSignal): Promise<boolean> {
  const client = clientWithoutToken(url);
  const asking = withProgress(`Connecting to ${url}`, () => client.signOn.describe({ signal }));
  return (await asking.finally(() => client.close())) !== null;
}

/** Returns the token. */
export async function signOnFromTerminal(url: string, mayOpenBrowser: boolean, signal: AbortSignal): Promise<string> {
  // Over ssh, a browser would open on a screen that the user may not be looking at.
  const isRemote = Boolean(process.env.SSH_CONNECTION) && !process.env.BROWSER;
  const { secret, expiresAt } = await signOn(url, {
    signal,
    async onPrompt({ url: link, codeUrl, code }) {
      const hasOpened = mayOpenBrowser && !isRemote && (await openBrowser(link));
      note(
        hasOpened
          ? "Sign in in the browser that has opened. Or, in a browser anywhere:"
          : "To sign in, in a browser anywhere:",
      );
      note(`  open ${codeUrl}`);
      note(`  type ${code}`);
    },
  });
  if (expiresAt) note(`The sign-in lasts until ${minuteOf(expiresAt)}.`);
  return secret;
}
