// Reads a job's log, or waits for the job, through broken connections.
import type { MessageInitShape } from "@bufbuild/protobuf";
import { hasReason, NetclodeError } from "#lib/base/errors.js";
import { finishesWithin } from "#lib/base/waiting.js";
import type { ClientStream } from "#lib/rpc/stream.js";
import { type Job as JobMessage, JobService, JobStatus, type WatchJobStartSchema } from "#proto/netclode/v1/job_pb.js";
import { type Job, toJob } from "./job.js";
import { type Attempt, ReconnectLoop } from "./transport/reconnect.js";
import type { CallOptions, Rpc } from "./transport/rpc.js";

/** How long a finished watch waits for the agent to confirm that the result has been seen. */
const CONFIRM_MS = 2_000;
/** While a handler holds the output back, the silence is this end's own doing. It is excused this often. */
const EXCUSE_MS = 1_000;

type WatchStream = ClientStream<typeof JobService.method.watchJob>;

export interface JobWatchOptions extends CallOptions {
  /** Called each time that the connection breaks or cannot be made. The call keeps trying. */
  onDisconnect?: ((error: NetclodeError) => void) | undefined;
  /** Called with the job at the start, after each reconnect, and when a run has ended. */
  onJob?: ((job: Job) => void) | undefined;
}

export interface JobOutputHandlers {
  /** Called with the output as it arrives. If it returns a promise, no more is read until that resolves. */
  onOutput?: ((data: Uint8Array) => unknown) | undefined;
  /** Called at each place where the log lacks output, with the number of bytes. */
  onDropped?: ((bytes: number) => void) | undefined;
}

/** @internal */
export class JobWatch {
  /** Each frame updates this, so that a reconnect goes on at the same byte and run of the same job. */
  private readonly start: MessageInitShape<typeof WatchJobStartSchema>;
  private latest: JobMessage | undefined;

  constructor(
    private readonly rpc: Rpc,
    private readonly session: string,
    start: MessageInitShape<typeof WatchJobStartSchema>,
    private readonly options: JobWatchOptions & JobOutputHandlers,
  ) {
    this.start = { ...start };
  }

  /** Resolves to the job as it stood at the end. It never resumes the session. */
  async run(): Promise<Job> {
    const onBreak = (error: NetclodeError): void => {
      // Before the first answer, this means that the agent is too old, which trying again cannot mend.
      if (!this.latest && error.reason === "unsupported") throw error;
      this.options.onDisconnect?.(error);
    };
    try {
      return await new ReconnectLoop().run((attempt) => this.connect(attempt), onBreak, this.options.signal);
    } catch (error) {
      if (!this.latest || !hasReason(error, "session-paused")) throw error;
      const { name, status } = toJob(this.latest);
      const effect = status === "running" ? ` That interrupted job ${name}, unless it had ended already.` : "";
      const message = `The session was paused.${effect} To resume the session and see the job, ask again.`;
      throw new NetclodeError("session-paused", message, { cause: error });
    }
  }

  private async connect(attempt: Attempt): Promise<Job> {
    const stream = await this.rpc.open(JobService.method.watchJob, { signal: attempt.signal, isBulk: true });
    stream.send({ session: this.session, keepPaused: true, frame: { case: "start", value: this.start } });
    for await (const { frame } of stream) {
      attempt.heard();
      if (frame.case === "job") {
        this.onJob(frame.value, stream);
      } else if (frame.case === "output") {
        const { droppedBytes, data, nextOffset } = frame.value;
        this.start.offset = nextOffset;
        if (droppedBytes > 0) this.options.onDropped?.(Number(droppedBytes));
        if (data.length > 0) await this.deliver(data, attempt);
      } else if (frame.case === "end") {
        stream.send({ frame: { case: "seenRun", value: endedRuns(frame.value) } });
        stream.channel.end();
        // The result is known, so a connection that breaks now changes nothing.
        await finishesWithin(stream.next(), CONFIRM_MS).catch(() => {});
        return toJob(frame.value);
      }
    }
    throw new NetclodeError("unavailable", "The stream ended before the job did.");
  }

  private onJob(job: JobMessage, stream: WatchStream): void {
    if (!this.latest) {
      this.start.jobId = job.id;
      this.start.run = job.status === JobStatus.SCHEDULED ? job.runs + 1 : job.runs;
    }
    // Only a frame that follows output tells of a run whose output the caller has had.
    if (this.start.offset !== undefined && this.start.offset >= job.outputBytes)
      stream.send({ frame: { case: "seenRun", value: endedRuns(job) } });
    this.latest = job;
    this.options.onJob?.(toJob(job));
  }

  private async deliver(data: Uint8Array, attempt: Attempt): Promise<void> {
    const excuse = setInterval(() => attempt.heard(), EXCUSE_MS);
    try {
      await this.options.onOutput?.(data);
    } catch (error) {
      // Whatever its reason, the handler's own failure must not be taken for a broken connection.
      if (hasReason(error, "limit")) throw error;
      throw new NetclodeError("failed", NetclodeError.from(error).message, { cause: error });
    } finally {
      clearInterval(excuse);
    }
  }
}

function endedRuns({ runs, endedAt }: JobMessage): number {
  return endedAt ? runs : Math.max(0, runs - 1);
}
