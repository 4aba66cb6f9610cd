// Sends the browser to the identity provider, and takes its token when it comes back.
import type { SignOnProvider } from "#clients/sdk/index.js";
import { NetclodeError } from "#lib/base/errors.js";
import type { PageContext } from "../context.js";
import type { Route } from "../router.js";

/** In this tab's own storage. Only the tab that began a sign-on can finish it, so nobody's link can sign it in. */
const KEY = "netclode.v1.sign-on";

interface Begun {
  verifier: string;
  /** Where the user was going. */
  route: Route;
}

export async function beginSignOn({ account, router }: PageContext, { pageUrl }: SignOnProvider): Promise<void> {
  // The provider sends the browser back to that address, which could not read what this one stores.
  if (new URL(pageUrl).origin !== location.origin) return location.assign(pageUrl + location.hash);
  const { verifier, url } = await account.withToken("", ({ signOn }, signal) => signOn.begin({ signal }));
  const begun: Begun = { verifier, route: router.route.value };
  sessionStorage.setItem(KEY, JSON.stringify(begun));
  location.assign(url);
}

/** Does nothing unless the address holds a grant. */
export async function finishSignOn({ account, router }: PageContext): Promise<void> {
  const grant = router.takeSecret("grant");
  if (!grant) return;
  await account.attempt(async () => {
    const begun: Begun | null = JSON.parse(sessionStorage.getItem(KEY) ?? "null");
    sessionStorage.removeItem(KEY);
    const token =
      begun && (await account.withToken("", ({ signOn }, signal) => signOn.finish(begun.verifier, grant, { signal })));
    if (!token)
      throw new NetclodeError("unauthenticated", "That sign-in began in another tab or browser. Start again here.");
    router.jump(begun.route);
    return token;
  });
}
