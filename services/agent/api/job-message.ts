// Describes a job in the protocol's terms.
import type { MessageInitShape } from "@bufbuild/protobuf";
import { timestampFromMs } from "@bufbuild/protobuf/wkt";
import { JobOutcome, type JobSchema, JobStatus } from "#proto/netclode/v1/job_pb.js";
import type { Job } from "../jobs/job.js";
import type { EndedRun, JobRecord } from "../jobs/job-record.js";

type JobMessage = MessageInitShape<typeof JobSchema>;

const OUTCOMES: Readonly<Record<EndedRun["outcome"], JobOutcome>> = {
  exited: JobOutcome.EXITED,
  "timed-out": JobOutcome.TIMED_OUT,
  stopped: JobOutcome.STOPPED,
  interrupted: JobOutcome.INTERRUPTED,
};

/**
 * `awaitedRun` is for a caller who has waited for the run of that number. The message then describes the last run that
 * ended, even if the next has begun. If the job was stopped before that run could start, it describes none.
 */
export function jobMessage(job: Job, awaitedRun?: number): JobMessage {
  const { id, name, argv, cwd, timeoutMs, every, timeZone, createdAt, nextAt, runs, running, lastRun } = job.record;
  const message = {
    ...{ id, name, argv, cwd, timeoutMs, every, timeZone, runs },
    status: statusOf(job.record),
    createdAt: timestampFromMs(createdAt),
    nextAt: nextAt === null ? undefined : timestampFromMs(nextAt),
    outputBytes: BigInt(job.log.end),
    droppedBytes: BigInt(job.log.droppedBytes),
  };
  if (running && awaitedRun === undefined) return { ...message, startedAt: timestampFromMs(running.startedAt) };
  if (!lastRun || job.endedRuns < (awaitedRun ?? 0))
    return { ...message, outcome: job.hasEnded ? JobOutcome.STOPPED : JobOutcome.UNSPECIFIED };
  return {
    ...message,
    runs: job.endedRuns,
    startedAt: timestampFromMs(lastRun.startedAt),
    endedAt: timestampFromMs(lastRun.endedAt),
    code: lastRun.code ?? undefined,
    outcome: OUTCOMES[lastRun.outcome],
  };
}

function statusOf({ running, nextAt, lastRun }: JobRecord): JobStatus {
  if (running) return JobStatus.RUNNING;
  if (nextAt !== null) return JobStatus.SCHEDULED;
  return lastRun?.outcome === "interrupted" ? JobStatus.INTERRUPTED : JobStatus.EXITED;
}
