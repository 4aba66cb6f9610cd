// WatchJob: sends a job's log and its results, and learns which of those the user has seen.
import { NetclodeError } from "#lib/base/errors.js";
import { abortable, Deferred } from "#lib/base/waiting.js";
import type { ServerStream } from "#lib/rpc/stream.js";
import { HEARTBEAT_INTERVAL_MS } from "#proto/limits.js";
import { type JobService, type WatchJobStart, WatchJobUntil } from "#proto/netclode/v1/job_pb.js";
import type { Job } from "../jobs/job.js";
import type { Jobs } from "../jobs/jobs.js";
import { jobMessage } from "./job-message.js";

type WatchStream = ServerStream<typeof JobService.method.watchJob>;

export async function watchJob(stream: WatchStream, jobs: Jobs): Promise<void> {
  const { frame } = await stream.first();
  if (frame.case !== "start") throw new NetclodeError("invalid", "The first frame of a watch must be `start`.");
  const start = frame.value;
  const job = await jobs.find(start.name);
  if (start.jobId && start.jobId !== job.record.id)
    throw new NetclodeError("not-found", `Job ${job.record.name} was replaced by a new one of the same name.`);
  await new Watch(stream, job, start).serve();
}

class Watch {
  private changed = new Deferred();
  private readonly halfClosed = new Deferred();
  private isHalfClosed = false;
  /** How many runs had ended when the caller was last told. */
  private reportedRuns: number | undefined;

  constructor(
    private readonly stream: WatchStream,
    private readonly job: Job,
    private readonly start: WatchJobStart,
  ) {}

  async serve(): Promise<void> {
    const { stream, job } = this;
    const unwatch = job.watch(() => this.changed.resolve());
    const heartbeat = setInterval(() => stream.send({}), HEARTBEAT_INTERVAL_MS);
    try {
      this.receive();
      await this.sendUntilEnd();
      // Only the caller's answer shows that the result arrived. Without one, the user is notified instead.
      await abortable(this.halfClosed.promise, stream.signal);
      await job.markSeen(this.reportedRuns ?? 0);
    } finally {
      clearInterval(heartbeat);
      unwatch();
    }
  }

  private receive(): void {
    this.stream.listen({
      message: ({ frame }) => {
        if (frame.case === "start") throw new NetclodeError("invalid", "Only the first frame may be `start`.");
        if (frame.case === "seenRun") void this.job.markSeen(frame.value);
      },
      end: (error) => {
        if (error) return;
        this.isHalfClosed = true;
        this.halfClosed.resolve();
      },
    });
  }

  private async sendUntilEnd(): Promise<void> {
    const { stream, job, start } = this;
    const awaitedRun =
      start.until === WatchJobUntil.RUN_ENDS ? start.run || job.endedRuns + (job.hasEnded ? 0 : 1) : undefined;
    stream.send({ frame: { case: "job", value: jobMessage(job) } });
    let offset = start.withLog ? await this.firstOffset() : undefined;
    // This tells the caller where to go on after a broken connection, even if no output has come by then.
    if (offset !== undefined) stream.send({ frame: { case: "output", value: { nextOffset: BigInt(offset) } } });
    for (;;) {
      // The job is described before the log is read, so that no result is sent ahead of its output.
      this.changed = new Deferred();
      const { endedRuns } = job;
      const isOver = this.isOver(awaitedRun);
      const value = jobMessage(job, isOver ? awaitedRun : undefined);
      if (offset !== undefined) offset = await this.sendLog(offset, job.log.end);
      if (isOver || (start.withLog && endedRuns !== this.reportedRuns)) {
        this.reportedRuns = endedRuns;
        await stream.write({ frame: { case: isOver ? "end" : "job", value } });
        if (this.isHalfClosed) await job.markSeen(endedRuns);
      }
      if (isOver) return;
      await abortable(this.changed.promise, stream.signal);
    }
  }

  private isOver(awaitedRun: number | undefined): boolean {
    if (this.job.hasEnded) return true;
    if (awaitedRun !== undefined) return this.job.endedRuns >= awaitedRun;
    return this.start.until !== WatchJobUntil.JOB_ENDS;
  }

  private async firstOffset(): Promise<number> {
    const { offset, tailLines, lastRun } = this.start;
    const { log, record } = this.job;
    if (offset !== undefined) return Math.min(Number(offset), log.end);
    const floor = lastRun ? ((record.running ?? record.lastRun)?.offset ?? 0) : 0;
    return tailLines === undefined ? floor : log.startOfTail(tailLines, floor);
  }

  /** Returns the offset with which to go on. */
  private async sendLog(from: number, to: number): Promise<number> {
    let offset = from;
    while (offset < to) {
      const { droppedBytes, data, nextOffset } = await this.job.log.read(offset, to);
      const value = { droppedBytes: BigInt(droppedBytes), data, nextOffset: BigInt(nextOffset) };
      await this.stream.write({ frame: { case: "output", value } });
      offset = nextOffset;
    }
    return offset;
  }
}
