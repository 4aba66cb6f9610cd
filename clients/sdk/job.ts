// A job as the SDK and the CLI's JSON show it.
import { NetclodeError } from "#lib/base/errors.js";
import { printable } from "#lib/base/printable.js";
import {
  type Job as JobMessage,
  JobOutcome as OutcomeMessage,
  JobStatus as StatusMessage,
} from "#proto/netclode/v1/job_pb.js";
import { isoTime } from "./time.js";

/** A repeating job is "scheduled" between its runs. */
export type JobStatus = "scheduled" | "running" | "exited" | "interrupted";

/** How a run ended. "exited" means by itself, with any code. "interrupted" means by a pause, or the agent's death. */
export type JobOutcome = "exited" | "timed-out" | "stopped" | "interrupted";

/** Times are in ISO 8601. `code`, `outcome`, `startedAt` and `endedAt` describe the latest run. */
export interface Job {
  name: string;
  /** The program and its arguments. They may hold any character. */
  argv: string[];
  status: JobStatus;
  /** As for `exec`. It is null until the run has ended, and for one that was interrupted. */
  code: number | null;
  outcome: JobOutcome | null;
  startedAt: string | null;
  endedAt: string | null;
  /** When the next run is due, or null if there is to be none. */
  nextAt: string | null;
  /** A duration or a cron line, or null for a job that runs once. */
  every: string | null;
  /** The schedule's time zone, or null for a job that was never scheduled. */
  timeZone: string | null;
  /** How many runs have started. */
  runs: number;
  /** As it was given, or null for the workspace. */
  cwd: string | null;
  /** How long each run may take, or null for no limit. */
  timeoutMs: number | null;
  createdAt: string;
  /** How much the job has written in all. */
  outputBytes: number;
  /** How much of that its log no longer has. */
  droppedBytes: number;
}

const STATUSES: Readonly<Partial<Record<StatusMessage, JobStatus>>> = {
  [StatusMessage.SCHEDULED]: "scheduled",
  [StatusMessage.RUNNING]: "running",
  [StatusMessage.EXITED]: "exited",
  [StatusMessage.INTERRUPTED]: "interrupted",
};

const OUTCOMES: Readonly<Partial<Record<OutcomeMessage, JobOutcome>>> = {
  [OutcomeMessage.EXITED]: "exited",
  [OutcomeMessage.TIMED_OUT]: "timed-out",
  [OutcomeMessage.STOPPED]: "stopped",
  [OutcomeMessage.INTERRUPTED]: "interrupted",
};

/** @internal */
export function toJob(job: JobMessage | undefined): Job {
  if (!job) throw new NetclodeError("internal", "The session's agent answered without a job.");
  return {
    name: printable(job.name),
    argv: job.argv,
    status: STATUSES[job.status] ?? "scheduled",
    code: job.code ?? null,
    outcome: OUTCOMES[job.outcome] ?? null,
    startedAt: isoTime(job.startedAt),
    endedAt: isoTime(job.endedAt),
    nextAt: isoTime(job.nextAt),
    every: printable(job.every) || null,
    timeZone: printable(job.timeZone) || null,
    runs: job.runs,
    cwd: job.cwd || null,
    timeoutMs: job.timeoutMs || null,
    createdAt: isoTime(job.createdAt) ?? "",
    outputBytes: Number(job.outputBytes),
    droppedBytes: Number(job.droppedBytes),
  };
}
