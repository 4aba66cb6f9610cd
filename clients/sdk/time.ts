// Converts durations and times between the SDK's forms and the protocol's.
import { type Timestamp, timestampDate } from "@bufbuild/protobuf/wkt";
import { NetclodeError } from "#lib/base/errors.js";
import { formatDuration, parseDurationMs } from "#lib/base/units.js";
import { DEFAULT_EXEC_RECONNECT_MS, MAX_EXEC_RECONNECT_MS, MAX_EXEC_TIMEOUT_MS } from "#proto/limits.js";

/** The protocol's durations are 32 bits wide. */
const MAX_SECONDS = 2 ** 32 - 1;
const MAX_DAYS = Math.floor(MAX_SECONDS / 86_400);

/** Takes milliseconds, or text such as "2h", and rounds up. `ifTooLong` is advice to add to that error. */
export function secondsOf(duration: number | string, ifTooLong = ""): number {
  const ms = typeof duration === "string" ? parseDurationMs(duration) : duration;
  const seconds = Math.ceil(ms / 1000);
  if (Number.isNaN(seconds)) {
    throw new NetclodeError("invalid", `${duration} is not a duration. Give milliseconds, or text such as "2h".`);
  }
  if (seconds < 0) throw new NetclodeError("invalid", `A duration cannot be negative, and this one is ${ms}ms.`);
  if (seconds > MAX_SECONDS) {
    const given = Number.isSafeInteger(Math.round(ms)) ? formatDuration(ms) : "That duration";
    const message = `${given} is too long. The limit is ${MAX_DAYS}d, which is 136 years. ${ifTooLong}`;
    throw new NetclodeError("invalid", message.trim());
  }
  return seconds;
}

/** Zero, which the protocol takes for the default, only if no expiry is given. */
export function lifetimeSecondsOf(expiresIn: number | string | undefined, what: "token" | "share" | "link"): number {
  if (expiresIn === undefined) return 0;
  const advice = what === "link" ? "" : `For a ${what} that never expires, give no expiry.`;
  const seconds = secondsOf(expiresIn, advice);
  if (seconds === 0) throw new NetclodeError("invalid", `A ${what} cannot expire at once. ${advice}`.trim());
  return seconds;
}

export function isoTime(timestamp: Timestamp | undefined): string | null {
  return timestamp ? timestampDate(timestamp).toISOString() : null;
}

/** Takes milliseconds, or text such as "10m". Zero stands for no time-out. */
export function timeoutMsOf(timeout: number | string | undefined): number {
  const ms = Math.ceil(typeof timeout === "string" ? parseDurationMs(timeout) : (timeout ?? 0));
  if (ms >= 0 && ms <= MAX_EXEC_TIMEOUT_MS) return ms;
  throw new NetclodeError("invalid", "A time-out must be between 0, for none, and 24 days.");
}

/** Takes milliseconds, or text such as "10m". */
export function reconnectMsOf(duration: number | string = DEFAULT_EXEC_RECONNECT_MS): number {
  const ms = Math.ceil(typeof duration === "string" ? parseDurationMs(duration) : duration);
  if (ms >= 0 && ms <= MAX_EXEC_RECONNECT_MS) return ms;
  throw new NetclodeError("invalid", "The time to reconnect for must be between 0, for not at all, and 1 hour.");
}
