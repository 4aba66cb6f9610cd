// Words an error for the page.
import { hasReason, messageOf } from "../../../lib/base/errors.js";
import { isAnswer } from "../../../lib/rpc/status.js";

/** Of what did not come from netclode's handlers, a browser says no more than "Failed to fetch" or "HTTP 403". */
export function problemOf(error: unknown): string {
  if (!hasReason(error, "unavailable", "timeout", "forbidden") || isAnswer(error)) return messageOf(error);
  return error.reason === "forbidden"
    ? `The server refuses calls from this address. Set \`NETCLODE_PUBLIC_URL\` there to ${location.origin}.`
    : "Cannot reach the server. Check your connection, and try again.";
}
