// The one error class of every netclode program and of the SDK.

/** Why something failed. Programs may rely on these words; new ones may appear. */
export type ErrorReason =
  /** The request is malformed, and repeating it cannot help. */
  | "invalid"
  | "unauthenticated"
  | "forbidden"
  /** A file, token or terminal does not exist. */
  | "not-found"
  /** The session does not exist, or belongs to someone else. */
  | "session-not-found"
  | "session-paused"
  | "session-failed"
  /** The shell that a reconnect asked for no longer exists. */
  | "terminal-gone"
  | "already-exists"
  /** Someone else changed the same thing first. */
  | "conflict"
  | "limit"
  /** A restore changed nothing, since the snapshot that would undo it cannot be taken. `force` goes on without one. */
  | "no-undo"
  /** The request was understood, but the operation failed, as on a full disk. */
  | "failed"
  | "unsupported"
  | "timeout"
  | "canceled"
  /** A connection is down or a program is restarting. Trying again may help. */
  | "unavailable"
  | "internal";

/** The message names the cause and, where there is one, the next step. */
export class NetclodeError extends Error {
  override readonly name = "NetclodeError";

  constructor(
    readonly reason: ErrorReason,
    message: string,
    options?: ErrorOptions,
  ) {
    super(message, options);
  }

  /** Keeps a NetclodeError as it is. Any other error, except an abort or a timeout, gets the reason `otherwise`. */
  static from(error: unknown, otherwise: ErrorReason = "internal"): NetclodeError {
    if (error instanceof NetclodeError) return error;
    let reason = otherwise;
    if (error instanceof Error && error.name === "AbortError") reason = "canceled";
    if (error instanceof Error && error.name === "TimeoutError") reason = "timeout";
    return new NetclodeError(reason, messageOf(error), { cause: error });
  }
}

export function hasReason(error: unknown, ...reasons: ErrorReason[]): error is NetclodeError {
  return error instanceof NetclodeError && reasons.includes(error.reason);
}

/** Whether a system call failed with one of these codes, such as ENOENT. */
export function hasCode(error: unknown, ...codes: string[]): boolean {
  return error instanceof Error && "code" in error && codes.includes(String(error.code));
}

export function messageOf(error: unknown): string {
  // Node reports a host whose every address refused as an AggregateError with no message.
  if (error instanceof AggregateError && !error.message) return messageOf(error.errors[0]);
  return error instanceof Error ? error.message : String(error);
}

/** The message with a full stop, for text that goes on after it. Those of Node and of other programs have none. */
export function sentenceOf(error: unknown): string {
  const message = messageOf(error).trimEnd();
  return /[.!?]$/.test(message) ? message : `${message}.`;
}
