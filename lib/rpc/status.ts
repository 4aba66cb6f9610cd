// The one place where domain errors become Connect codes, and back.
import { Code, ConnectError } from "@connectrpc/connect";
import { type ErrorReason, messageOf, NetclodeError } from "#lib/base/errors.js";
import { printable } from "#lib/base/printable.js";
import { ErrorInfoSchema } from "#proto/netclode/v1/error_pb.js";

const CODES: Readonly<Record<ErrorReason, Code>> = {
  invalid: Code.InvalidArgument,
  unauthenticated: Code.Unauthenticated,
  forbidden: Code.PermissionDenied,
  "not-found": Code.NotFound,
  "session-not-found": Code.NotFound,
  "session-paused": Code.FailedPrecondition,
  "session-failed": Code.FailedPrecondition,
  "terminal-gone": Code.NotFound,
  "already-exists": Code.AlreadyExists,
  conflict: Code.Aborted,
  limit: Code.ResourceExhausted,
  "no-undo": Code.FailedPrecondition,
  failed: Code.FailedPrecondition,
  unsupported: Code.Unimplemented,
  timeout: Code.DeadlineExceeded,
  canceled: Code.Canceled,
  unavailable: Code.Unavailable,
  internal: Code.Internal,
};

/**
 * An error from the Connect library or a proxy has only a code. The codes of these reasons can be trusted. Any other
 * is read as "unavailable", because a dropped connection can arrive as nearly any code.
 */
const REASONS_KNOWN_BY_CODE: readonly ErrorReason[] = [
  "invalid",
  "unauthenticated",
  "forbidden",
  "limit",
  "unsupported",
];

export function toConnectError(error: unknown): ConnectError {
  const { reason, message } = NetclodeError.from(error);
  return new ConnectError(message, CODES[reason], undefined, [{ desc: ErrorInfoSchema, value: { reason } }]);
}

/** Reads the error of a call. Its text may come from a sandbox, so it is bounded and made printable. */
export function fromConnectError(error: unknown): NetclodeError {
  if (!(error instanceof ConnectError)) return NetclodeError.from(error, "unavailable");
  if (error.cause instanceof NetclodeError) return error.cause;
  return new NetclodeError(reasonOf(error), printable(error.rawMessage || messageOf(error.cause)), { cause: error });
}

function reasonOf(error: ConnectError): ErrorReason {
  const named = error.findDetails(ErrorInfoSchema)[0]?.reason;
  if (named === undefined) return REASONS_KNOWN_BY_CODE.find((reason) => CODES[reason] === error.code) ?? "unavailable";
  // A newer peer may name a reason that this version does not know.
  return Object.hasOwn(CODES, named) ? (named as ErrorReason) : "failed";
}

/** Whether netclode itself raised this error of a call, rather than the network or a proxy on the way. */
export function isRaisedByNetclode(error: NetclodeError): boolean {
  return error.cause instanceof ConnectError && error.cause.findDetails(ErrorInfoSchema).length > 0;
}
