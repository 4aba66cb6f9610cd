// Reads a schedule as people type it, and works out its times.
import { Cron } from "croner";
import { messageOf, NetclodeError } from "#lib/base/errors.js";
import { printable } from "#lib/base/printable.js";
import { parseDurationMs } from "#lib/base/units.js";

const MIN_INTERVAL_MS = 1_000;
const MAX_INTERVAL_MS = 3_650 * 86_400_000;
/** A line that lists every minute, hour and day fits. */
const MAX_LENGTH = 500;
const CRON_FORM = 'A cron line has the minute, hour, day, month and weekday, as in "0 9 * * mon-fri".';

export interface Schedule {
  /** Without quotes or extra spaces. */
  text: string;
  /** The time of the run after one that was due at `dueAt` and starts `now`. Null if there is none. */
  next(dueAt: number, now: number): number | null;
}

/** `typed` is a duration or a cron line, and `timeZone` comes from `checkTimeZone`. Throws with the cause. */
export function parseSchedule(typed: string, timeZone: string): Schedule {
  if (typed.length > MAX_LENGTH)
    throw new NetclodeError("invalid", `A schedule may have at most ${MAX_LENGTH} characters.`);
  const text = tidy(typed);
  // A duration may have spaces too, as "1h 30m" has. It has none of cron's signs, and no two bare numbers in a row.
  const isCron = /[*@?]|(^| )[\d,/-]+ \d/.test(text);
  return isCron ? cronSchedule(text, timeZone) : intervalSchedule(text);
}

/** Returns the name to store and to show. An empty one means UTC. */
export function checkTimeZone(typed: string): string {
  const name = tidy(typed).replaceAll(" ", "_") || "UTC";
  try {
    const known = new Intl.DateTimeFormat("en", { timeZone: name }).resolvedOptions().timeZone;
    // Only the letter case is corrected. Intl would also turn Asia/Kolkata into its former name.
    return known.toLowerCase() === name.toLowerCase() ? known : name;
  } catch {
    throw new NetclodeError(
      "invalid",
      `"${printable(typed, 80)}" is not a time zone. Name one like Europe/Paris or UTC.`,
    );
  }
}

function tidy(typed: string): string {
  const unquoted = typed.trim().replace(/^["'“‘](.*)["'”’]$/s, "$1");
  return unquoted.trim().replace(/\s+/g, " ");
}

function intervalSchedule(text: string): Schedule {
  let intervalMs: number;
  try {
    intervalMs = parseDurationMs(text);
  } catch {
    const forms = 'a duration such as 15m or 1h30m, a cron line such as "0 9 * * mon-fri", or @daily';
    throw new NetclodeError("invalid", `"${printable(text, 80)}" is not a schedule. Give ${forms}.`);
  }
  if (intervalMs < MIN_INTERVAL_MS || intervalMs > MAX_INTERVAL_MS)
    throw new NetclodeError("invalid", `A job cannot run every ${text}. The interval must be from 1s to 3650d.`);
  return {
    text,
    // Counting from when a run was due keeps the times from drifting. After a run that was much too late, the count
    // starts afresh, or the next run could follow at once.
    next: (dueAt, now) => (now - dueAt < intervalMs / 10 ? dueAt : now) + intervalMs,
  };
}

function cronSchedule(text: string, timezone: string): Schedule {
  const refuse = (cause: string): NetclodeError =>
    new NetclodeError("invalid", `"${printable(text, 80)}" is not a valid cron line. ${cause}`);
  const fields = text.split(" ").length;
  if (text.toLowerCase() === "@reboot") throw refuse("To run a command at each start, use ~/.netclode/on-start.");
  if (text.startsWith("@") && !/^@(hourly|daily|midnight|weekly|monthly|yearly|annually)$/i.test(text))
    throw refuse("The short forms are @hourly, @daily, @weekly, @monthly and @yearly.");
  if (!text.startsWith("@") && fields !== 5 && fields !== 6) throw refuse(`It has ${fields} of 5 fields. ${CRON_FORM}`);
  // The library would take a text with a colon for a date.
  if (text.includes(":")) throw refuse(`It cannot hold a colon. ${CRON_FORM}`);
  try {
    // Without a function to call, this sets no timer. The two options make it read a line as Unix cron does.
    const cron = new Cron(text, { timezone, sloppyRanges: true, fixedTimeRule: "no-wildcard" });
    return { text, next: (_dueAt, now) => cron.nextRun(new Date(now))?.getTime() ?? null };
  } catch (error) {
    throw refuse(describeCronError(error));
  }
}

function describeCronError(error: unknown): string {
  const { field, value } = error as { field?: string; value?: string };
  const cause = printable(messageOf(error).replace(/^CronPattern: |\.$/g, ""), 200);
  if (!field) return `${cause}.`;
  const where = `The ${field === "dayOfWeek" ? "weekday" : field} is "${printable(value ?? "", 80)}"`;
  // The library's own words for these number the fields from an unseen one, or do not say what to write.
  if (/illegal characters|stand alone/.test(cause))
    return `${where}. Use numbers, or three letters for a month or a weekday, with * , - and /.`;
  if (cause.startsWith("Invalid value")) return `${where}, which is out of range.`;
  return `${where}. ${cause}.`;
}
