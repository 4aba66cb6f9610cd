// How the CLI puts jobs into words.
import type { Job } from "#clients/sdk/api.js";
import { printable } from "#lib/base/printable.js";
import { shellWord } from "#lib/base/shell-word.js";
import { formatDuration } from "#lib/base/units.js";
import { ageOf } from "./activity-cells.js";
import type { Cell } from "./output.js";

/** `--json` has the whole command. */
const MAX_COMMAND_LENGTH = 60;

export function jobTable(jobs: Job[]): Cell[][] {
  const heading = ["NAME", "STATUS", "CODE", "STARTED", "TOOK", "NEXT", "EVERY", "COMMAND"];
  const rows = jobs.map((job): Cell[] => [
    job.name,
    statusCell(job),
    codeCell(job),
    job.startedAt ? `${ageOf(job.startedAt)} ago` : "",
    job.startedAt && job.endedAt ? formatDuration(Date.parse(job.endedAt) - Date.parse(job.startedAt)) : "",
    job.nextAt ? untilText(job.nextAt) : "",
    job.every ? `${job.every} (${job.timeZone})` : "",
    printable(job.argv.map(shellWord).join(" "), MAX_COMMAND_LENGTH),
  ]);
  // Columns that no job fills are left out, which keeps the usual list narrow.
  const isUsed = heading.map((_title, column) => rows.some((row) => row[column] !== ""));
  return [heading, ...rows].map((row) => row.filter((_cell, column) => isUsed[column]));
}

/** Such as "Tue 2027-01-05 09:00:00 Europe/Paris, in 3h20m". */
export function nextRunText(nextAt: string, timeZone: string | null): string {
  return `${inZone(nextAt, timeZone ?? "UTC")}, ${untilText(nextAt)}`;
}

/** Says how the job's latest run ended. Undefined if it has not. */
export function outcomeText({ name, outcome, code, timeoutMs }: Job): string | undefined {
  switch (outcome) {
    case "exited":
      return `Job ${name} exited with ${code}.`;
    case "timed-out":
      return `Job ${name} timed out after ${formatDuration(timeoutMs ?? 0)}.`;
    case "stopped":
      return code === null ? `Job ${name} was stopped before it could run.` : `Job ${name} was stopped.`;
    case "interrupted":
      return `Job ${name} was interrupted, because its session was paused or its agent ended. It has no exit code.`;
    default:
      return undefined;
  }
}

function statusCell({ status }: Job): Cell {
  return { text: status, colour: status === "interrupted" ? "red" : undefined };
}

function codeCell({ status, code, outcome }: Job): Cell {
  if (outcome === null || status === "interrupted") return "";
  const why = outcome === "exited" ? "" : outcome.replace("-", " ");
  const text = code !== null && why ? `${code} (${why})` : `${code ?? why}`;
  if (outcome === "stopped") return text;
  return { text, colour: code === 0 ? "green" : "red" };
}

function untilText(time: string): string {
  const seconds = Math.round((Date.parse(time) - Date.now()) / 1000);
  return seconds > 0 ? `in ${formatDuration(seconds * 1000)}` : "due";
}

function inZone(time: string, timeZone: string): string {
  const date = new Date(time);
  try {
    // Swedish writes a date as ISO 8601 does.
    const weekday = date.toLocaleDateString("en", { timeZone, weekday: "short" });
    return `${weekday} ${date.toLocaleString("sv", { timeZone })} ${timeZone}`;
  } catch {
    // The agent's Node may know a zone that this one does not.
    return `${time} (${timeZone})`;
  }
}
