// Which links a sandbox may ask the user to open, and for how long it may ask.
import { NetclodeError } from "../base/errors.js";

/** A request that nobody has taken by then fails, and is never opened later. */
export const LINK_LIFETIME_MS = 90_000;
export const MAX_LINK_LENGTH = 8192;

/** The link as a browser will read it. That is printable ASCII, so what the user judges is what opens. */
export function checkedLink(text: string): string {
  if (text.length > MAX_LINK_LENGTH)
    throw new NetclodeError("limit", `A link may have at most ${MAX_LINK_LENGTH} characters.`);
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
