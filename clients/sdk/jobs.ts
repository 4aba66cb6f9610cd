// A session's jobs: commands that need no client, now or on a schedule.
import { hasReason, NetclodeError } from "#lib/base/errors.js";
import { printable } from "#lib/base/printable.js";
import { JobService, WatchJobUntil } from "#proto/netclode/v1/job_pb.js";
import { BoundedBuffer } from "./content.js";
import { type Job, toJob } from "./job.js";
import { type JobOutputHandlers, JobWatch, type JobWatchOptions } from "./job-watch.js";
import type { SessionRef } from "./session.js";
import type { Sessions, WaitOptions } from "./sessions.js";
import { secondsOf, timeoutMsOf } from "./time.js";
import { type Rpc, randomId, retrying } from "./transport/rpc.js";

const { method } = JobService;
/** Far more pages than the most jobs of the greatest size fill. It ends the list of an agent that never would. */
const MAX_PAGES = 100;
const MAX_TAIL_LINES = 2 ** 32 - 1;

export interface JobOptions extends WaitOptions {
  /** Fails with "session-paused" instead of resuming a paused session. Default: false. */
  keepPaused?: boolean | undefined;
}

export interface RunJobOptions extends JobOptions {
  /**
   * Up to 63 letters, digits, dots, dashes and underscores. A job of this name that has ended is replaced, with its
   * log. Default: a name made from the program's.
   */
  name?: string | undefined;
  /** Where the command runs: relative to the workspace, absolute, or starting with "~". Default: the workspace. */
  cwd?: string | undefined;
  /** Variables to set on top of the session's own. Default: none. */
  env?: Record<string, string> | undefined;
  /** How long each run may take: milliseconds, or text such as "10m". Default: no limit. */
  timeout?: number | string | undefined;
  /** Repeats the job: milliseconds, a duration such as "15m", or a cron line such as "0 9 * * 1-5". Default: never. */
  every?: number | string | undefined;
  /** The schedule's time zone, such as "Europe/Paris". Default: this machine's. */
  timeZone?: string | undefined;
  /**
   * The wait before the first run: milliseconds, or text such as "2h". By default a repeating job waits for its first
   * time, and any other starts at once.
   */
  delay?: number | string | undefined;
  /** Running again with the same id returns the same job, and starts nothing. Default: a random id. */
  requestId?: string | undefined;
}

export interface ListJobsOptions extends JobOptions {
  /** Called with a sentence for each stored job that cannot be read, and is therefore not listed. */
  onWarning?: ((text: string) => void) | undefined;
}

export interface WaitForJobOptions extends JobOptions, JobWatchOptions {}

export interface JobLogOptions extends WaitForJobOptions, JobOutputHandlers {
  /** Goes on until the job has ended and no run is to come. Default: false. */
  follow?: boolean | undefined;
  /** Starts this many lines before the end. Default: at the start. */
  tail?: number | undefined;
  /** Leaves out the output of earlier runs. Default: false. */
  lastRun?: boolean | undefined;
}

export interface JobLog {
  /** The standard output and the errors together, decoded as UTF-8. It is empty if `onOutput` was given. */
  text: string;
  /** How many of the bytes that were asked for the log did not have. */
  droppedBytes: number;
  /** The job as it stood at the end. */
  job: Job;
}

/**
 * Gets a session ready for a call, and returns what the request should name it by.
 *
 * @internal
 */
export type ReachSession = (session: SessionRef, options: JobOptions) => Promise<string>;

/** @internal */
export function throughControlPlane(rpc: Rpc, sessions: Sessions): ReachSession {
  return async (session, options) => {
    await rpc.require("jobs", options);
    // The caller's copy of the session may say "ready" although it has been paused since, so it is not trusted.
    const found = await (options.keepPaused ? sessions.get(session, options) : sessions.resume(session, options));
    return found.id;
  };
}

/** A session's jobs. Each method first resumes a paused session, unless `keepPaused` is set. */
export class Jobs {
  /** @internal */
  constructor(
    private readonly rpc: Rpc,
    private readonly reach: ReachSession,
  ) {}

  /** Starts or schedules `argv`, which no shell interprets, and resolves without waiting for it to end. */
  async run(session: SessionRef, argv: string[], options: RunJobOptions = {}): Promise<Job> {
    const { name, cwd, env, every, delay, requestId = randomId() } = options;
    if (!Array.isArray(argv))
      throw new NetclodeError("invalid", 'Give the command as an array, such as ["sh", "-c", "make && make test"].');
    // The protocol takes an empty text for none, and the job would then run once, at once.
    if (every === "") throw new NetclodeError("invalid", "The schedule is empty. Give a duration or a cron line.");
    const isScheduled = every !== undefined || delay !== undefined;
    const request = {
      requestId,
      name,
      argv,
      cwd,
      env,
      timeoutMs: timeoutMsOf(options.timeout),
      every: typeof every === "number" ? `${secondsOf(every)}s` : every,
      timeZone: options.timeZone ?? (isScheduled ? ownTimeZone() : undefined),
      delaySeconds: delay === undefined ? undefined : secondsOf(delay),
      ...(await this.target(session, options)),
    };
    return toJob((await this.rpc.callRetrying(method.runJob, request, options)).job);
  }

  /** Returns the jobs, oldest first. */
  async list(session: SessionRef, options: ListJobsOptions = {}): Promise<Job[]> {
    const target = await this.target(session, options);
    const jobs: Job[] = [];
    let pageToken = "";
    for (let pages = 0; pages < MAX_PAGES; pages++) {
      const page = await this.rpc.callRetrying(method.listJobs, { ...target, pageToken }, options);
      for (const job of page.jobs) jobs.push(toJob(job));
      for (const warning of page.warnings) options.onWarning?.(printable(warning));
      pageToken = page.nextPageToken;
      if (!pageToken) return jobs.sort((a, b) => a.createdAt.localeCompare(b.createdAt));
    }
    throw new NetclodeError("limit", `The session's list of jobs has more than ${MAX_PAGES} pages.`);
  }

  /**
   * Reads the job's log, which marks its result as seen. No byte is lost or repeated when the connection breaks. A
   * pause meanwhile fails the call with "session-paused". Without `onOutput`, more than 64 MiB fails with "limit".
   */
  async logs(session: SessionRef, name: string, options: JobLogOptions = {}): Promise<JobLog> {
    const { follow, tail, lastRun } = options;
    if (tail !== undefined && !(Number.isInteger(tail) && tail >= 0))
      throw new NetclodeError("invalid", `${tail} is not a number of lines.`);
    const start = {
      name,
      until: follow ? WatchJobUntil.JOB_ENDS : WatchJobUntil.UNSPECIFIED,
      withLog: true,
      tailLines: tail === undefined ? undefined : Math.min(tail, MAX_TAIL_LINES),
      lastRun,
    };
    const collected = new BoundedBuffer("The job's output", "Take it with onOutput.");
    let droppedBytes = 0;
    const job = await new JobWatch(this.rpc, await this.reach(session, options), start, {
      ...options,
      onOutput: options.onOutput ?? ((data) => collected.add(data)),
      onDropped(bytes) {
        droppedBytes += bytes;
        options.onDropped?.(bytes);
      },
    }).run();
    return { text: collected.text(), droppedBytes, job };
  }

  /**
   * Waits through broken connections until the job has ended, and marks its result as seen. For a schedule, it waits
   * for the run under way, or else the next. It also resolves for a job that failed, so check that `code` is 0. A
   * pause meanwhile fails the call with "session-paused".
   */
  async wait(session: SessionRef, name: string, options: WaitForJobOptions = {}): Promise<Job> {
    const start = { name, until: WatchJobUntil.RUN_ENDS };
    return new JobWatch(this.rpc, await this.reach(session, options), start, options).run();
  }

  /** Cancels the job's schedule, and ends its run with every process that it started. Its log stays. */
  async stop(session: SessionRef, name: string, options: JobOptions = {}): Promise<Job> {
    const request = { ...(await this.target(session, options)), name };
    return toJob((await this.rpc.callRetrying(method.stopJob, request, options)).job);
  }

  /** Stops the job, and removes it with its log. */
  async delete(session: SessionRef, name: string, options: JobOptions = {}): Promise<void> {
    const request = { ...(await this.target(session, options)), name };
    let isRetry = false;
    await retrying(async () => {
      try {
        await this.rpc.call(method.deleteJob, request, options);
      } catch (error) {
        // An earlier try did the work, and its answer was lost.
        if (isRetry && hasReason(error, "not-found")) return;
        isRetry = true;
        throw error;
      }
    }, options.signal);
  }

  /** The first two fields of a request. Only `reach` resumes the session, so that a retry cannot undo a pause. */
  private async target(session: SessionRef, options: JobOptions): Promise<{ session: string; keepPaused: true }> {
    return { session: await this.reach(session, options), keepPaused: true };
  }
}

/** A machine whose zone has no name, as with `TZ=""` or a POSIX rule, gets UTC. The job says which zone it has. */
function ownTimeZone(): string {
  const zone: string | undefined = Intl.DateTimeFormat().resolvedOptions().timeZone;
  return zone && zone !== "Etc/Unknown" ? zone : "UTC";
}
