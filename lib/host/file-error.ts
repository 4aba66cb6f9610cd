// Turns a failed system call on a file into an error that names the path.
import { hasCode, messageOf, NetclodeError } from "../base/errors.js";

/** `doing` is such as "read". */
export function fileError(doing: string, path: string, error: unknown): NetclodeError {
  if (error instanceof NetclodeError) return error;
  const cause = /^E[A-Z\d]+: ([^,]+)/.exec(messageOf(error))?.[1] ?? messageOf(error);
  const reason = hasCode(error, "ENOENT") ? "not-found" : "failed";
  return new NetclodeError(reason, `Cannot ${doing} ${path}: ${cause}.`, { cause: error });
}
