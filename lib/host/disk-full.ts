// Recognises and explains a full disk, which the system reports in many ways and often without a path.
import { hasCode, NetclodeError } from "#lib/base/errors.js";

export function isDiskFull(error: unknown): boolean {
  return hasCode(error, "ENOSPC", "EDQUOT");
}

export function diskFullError(path: string): NetclodeError {
  return new NetclodeError("failed", `The disk that holds ${path} is full. Free some space and try again.`);
}

/** Any other error comes back as it is. */
export function explainFullDisk(error: unknown, path: string): unknown {
  return isDiskFull(error) ? diskFullError(path) : error;
}
