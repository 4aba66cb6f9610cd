// Which URLs a sandbox may ask the user to open, and for how long it may ask.
import { NetclodeError } from "#lib/base/errors.js";

/** A request that no client has taken within this time fails, and is never opened later. */
export const URL_REQUEST_LIFETIME_MS = 90_000;
export const MAX_URL_LENGTH = 8192;

/** Returns the URL as a browser will read it, or throws. That form is printable ASCII, so the user sees what opens. */
export function checkOpenableUrl(text: string): string {
  if (text.length > MAX_URL_LENGTH)
    throw new NetclodeError("limit", `A link may have at most ${MAX_URL_LENGTH} characters.`);
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (!url || !/^https?:$/.test(url.protocol))
    throw new NetclodeError("invalid", "Only http and https links can be opened.");
  if (url.username || url.password)
    throw new NetclodeError(
      "invalid",
      "A link with a user name in it is not opened, since that can pass for its host.",
    );
  return url.href;
}
