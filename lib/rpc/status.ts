// The one place where domain errors become Connect codes, and back.
import { Code, ConnectError } from "@connectrpc/connect";
import { ErrorInfoSchema } from "../../proto/netclode/v1/error_pb.js";
import { type ErrorReason, messageOf, NetclodeError } from "../base/errors.js";
import { printable } from "../base/printable.js";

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
  failed: Code.FailedPrecondition,
  unsupported: Code.Unimplemented,
  timeout: Code.DeadlineExceeded,
  canceled: Code.Canceled,
  unavailable: Code.Unavailable,
  internal: Code.Internal,
};

/** Codes that mean the same when the library raises them. A dropped connection can arrive as nearly any other. */
const PLAIN_REASONS: readonly ErrorReason[] = ["invalid", "unauthenticated", "forbidden", "limit", "unsupported"];

export function toConnectError(error: unknown): ConnectError {
  const { reason, message } = NetclodeError.from(error);
  return new ConnectError(message, CODES[reason], undefined, [{ desc: ErrorInfoSchema, value: { reason } }]);
}

/** Reads the error of a call. Its text may come from a sandbox, so it is bounded and made printable. */
export function fromConnectError(error: unknown): NetclodeError {
  if (!(error instanceof ConnectError)) return NetclodeError.from(error, "unavailable");
  if (error.cause instanceof NetclodeError) return error.cause;
  const named = error.findDetails(ErrorInfoSchema)[0]?.reason;
  const reason =
    named === undefined
      ? (PLAIN_REASONS.find((plain) => CODES[plain] === error.code) ?? "unavailable")
      : Object.hasOwn(CODES, named)
        ? (named as ErrorReason)
        : "failed";
  return new NetclodeError(reason, printable(error.rawMessage || messageOf(error.cause)), { cause: error });
}

/** Whether netclode itself raised this error of a call, rather than the network or a proxy on the way. */
export function isAnswer(error: NetclodeError): boolean {
  return error.cause instanceof ConnectError && error.cause.findDetails(ErrorInfoSchema).length > 0;
}
