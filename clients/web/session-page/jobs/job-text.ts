// Puts a job into words.
import type { Job } from "#clients/sdk/index.js";
import { printable } from "#lib/base/printable.js";
import { shortTime } from "../../ui/time.js";

/** What the page runs for a command line. */
export function argvOf(command: string): string[] {
  return ["sh", "-c", command];
}

/** One line to read, which is not always fit to paste into a shell. */
export function commandOf({ argv }: Job): string {
  const [program, flag, script] = argv;
  if (argv.length === 3 && program === "sh" && flag === "-c") return printable(script ?? "");
  return printable(argv.map((word) => (/^[^\s"']+$/.test(word) ? word : JSON.stringify(word))).join(" "));
}

/** Such as "running", "scheduled" or "exited with 2". */
export function statusOf(job: Job): string {
  return job.status === "exited" ? outcomeOf(job) : job.status;
}

export function hasFailed({ status, outcome, code }: Job): boolean {
  return status !== "running" && outcome !== null && outcome !== "stopped" && code !== 0;
}

/** When it ran and is to run, such as "every 15m · next Mar 4, 9:30 AM". The times are in the browser's zone. */
export function timesOf(job: Job): string {
  const { status, every, timeZone, nextAt, startedAt, endedAt } = job;
  const parts: string[] = [];
  if (every) parts.push(`every ${every} (${timeZone})`);
  if (nextAt) parts.push(`next ${shortTime(nextAt)}`);
  if (status === "running" && startedAt) parts.push(`started ${shortTime(startedAt)}`);
  else if (status === "scheduled" && endedAt) parts.push(`last run ${outcomeOf(job)}`);
  else if (endedAt) parts.push(`ended ${shortTime(endedAt)}`);
  return parts.join(" · ");
}

function outcomeOf({ outcome, code }: Job): string {
  if (outcome === "exited") return `exited with ${code}`;
  // A job that was stopped before its first run has no outcome.
  return outcome === "timed-out" ? "timed out" : (outcome ?? "stopped");
}
