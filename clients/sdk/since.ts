// Reads a time that is given either as such, or as how long ago it was.
import { NetclodeError } from "#lib/base/errors.js";
import { printable } from "#lib/base/printable.js";
import { parseDurationMs } from "#lib/base/units.js";

/** A time with no zone, and a bare date, are in UTC, as the trail's own times are. */
export function parseSince(since: Date | string): Date {
  const text = String(since).trim().toUpperCase();
  let time: Date;
  if (since instanceof Date) time = since;
  else if (/^\d{4}-\d\d-\d\d[T ][\d:.]+$/.test(text)) time = new Date(`${text.replace(" ", "T")}Z`);
  else if (/^\d{4}-/.test(text)) time = new Date(text);
  else time = new Date(Math.max(0, Date.now() - parseDurationMs(since)));
  if (!Number.isNaN(time.getTime())) return time;
  throw new NetclodeError(
    "invalid",
    `"${printable(String(since), 80)}" is not a time. Write it like 2026-03-01T09:00Z, or like 2h.`,
  );
}
