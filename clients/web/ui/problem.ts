// Words an error for the page.
import { hasReason, messageOf } from "../../../proto/errors.js";
import { isAnswer } from "../../../proto/wire/status.js";

/** A browser says no more of a broken link than "Failed to fetch". */
export function problemOf(error: unknown): string {
  const isUnreachable = hasReason(error, "unavailable", "timeout") && !isAnswer(error);
  return isUnreachable ? "Cannot reach the server. Check your connection, and try again." : messageOf(error);
}
