// The session's jobs, and the one timer that starts those that are due.
import { existsSync, readdirSync } from "node:fs";
import { rm } from "node:fs/promises";
import { join } from "node:path";
import { hasCode, messageOf, NetclodeError } from "#lib/base/errors.js";
import { KeyedMutex } from "#lib/base/keyed-mutex.js";
import { printable } from "#lib/base/printable.js";
import { Deferred, finishesWithin } from "#lib/base/waiting.js";
import { explainFullDisk } from "#lib/host/disk-full.js";
import { fileError } from "#lib/host/file-error.js";
import type { Logger } from "#lib/host/logger.js";
import type { RunJobRequest } from "#proto/netclode/v1/job_pb.js";
import type { ActivityBoard } from "../activity/activity-board.js";
import type { Environment } from "../processes/environment.js";
import { Job, type JobParts } from "./job.js";
import { readJobRecord, writeJobRecord } from "./job-record.js";
import { newJobRecord } from "./new-job.js";

const MAX_JOBS = 200;
/**
 * A timer stands still while a laptop sleeps, and overflows at 24 days. So while a job is scheduled, and only then, the
 * clock is read this often.
 */
const MAX_TIMER_MS = 60_000;
/** A pause waits this long for the records, and then this long for the processes, which are killed after a second. */
const RECORD_PAUSE_MS = 500;
const END_PROCESSES_MS = 1_500;

export class Jobs {
  private readonly root: string;
  private readonly parts: JobParts;
  /** By key, which is also the name of the job's folder. */
  private readonly jobs = new Map<string, Job>();
  /** By key: why the stored job could not be read. Its folder is left alone. */
  private readonly unreadable = new Map<string, string>();
  /** Calls wait for this, since a job needs the session's variables. */
  private readonly started = new Deferred();
  private state: "new" | "started" | "stopping" = "new";
  private timer: NodeJS.Timeout | undefined;

  constructor(environment: Environment, board: ActivityBoard, logger: Logger) {
    this.root = join(environment.ownFolder, "jobs");
    this.parts = { environment, board, logger, folderLocks: new KeyedMutex(), onRunEnded: () => this.startDueRuns() };
  }

  /** Call this once the session is prepared. The stored results are on the board when it returns. It never throws. */
  start(): void {
    if (this.state !== "new") return;
    this.state = "started";
    try {
      for (const entry of readdirSync(this.root, { withFileTypes: true })) {
        if (entry.isDirectory()) this.load(entry.name);
      }
    } catch (error) {
      if (!hasCode(error, "ENOENT")) this.parts.logger.warn({ reason: messageOf(error) }, "cannot read the jobs");
    }
    this.startDueRuns();
    this.started.resolve();
  }

  /** When the next run is due, in milliseconds since the epoch. */
  nextRunAt(): number | undefined {
    const times = [...this.jobs.values()].flatMap(({ record }) => record.nextAt ?? []);
    return times.length > 0 ? Math.min(...times) : undefined;
  }

  /** For a pause: interrupts the runs, and starts no more. It takes about two seconds at most, and never rejects. */
  async stop(): Promise<void> {
    this.state = "stopping";
    clearTimeout(this.timer);
    const jobs = [...this.jobs.values()];
    await finishesWithin(Promise.allSettled(jobs.map((job) => job.recordPause())), RECORD_PAUSE_MS);
    await finishesWithin(Promise.allSettled(jobs.map((job) => job.endProcesses())), END_PROCESSES_MS);
  }

  async run(request: RunJobRequest): Promise<Job> {
    await this.started.promise;
    // One request at a time, so that two cannot take the same name or the last place.
    return this.parts.folderLocks.run(this.root, async () => {
      const { requestId } = request;
      const repeated = requestId && [...this.jobs.values()].find(({ record }) => record.requestId === requestId);
      if (repeated) return repeated;
      const isFree = (name: string): boolean => !this.jobs.has(keyOf(name)) && !this.unreadable.has(keyOf(name));
      const record = newJobRecord(request, this.parts.environment, isFree);
      const key = keyOf(record.name);
      const job = new Job(record, join(this.root, key), this.parts);
      await this.parts.folderLocks.run(job.folder, () => this.add(key, job));
      this.startDueRuns();
      return job;
    });
  }

  /** The jobs whose keys come after `afterKey`, in the order of their keys. */
  async list(afterKey: string): Promise<{ key: string; job: Job }[]> {
    await this.started.promise;
    const later = [...this.jobs].filter(([key]) => key > afterKey).map(([key, job]) => ({ key, job }));
    return later.sort((a, b) => (a.key < b.key ? -1 : 1));
  }

  /** A sentence for each stored job that cannot be read. */
  warnings(): string[] {
    return [...this.unreadable.keys()].flatMap((key) => this.whyUnreadable(key) ?? []);
  }

  async find(name: string): Promise<Job> {
    await this.started.promise;
    const job = this.jobs.get(keyOf(name));
    if (job) return job;
    this.requireReadable(keyOf(name));
    throw new NetclodeError(
      "not-found",
      `There is no job "${printable(name, 80)}". \`netclode jobs list\` shows them.`,
    );
  }

  async stopJob(name: string): Promise<Job> {
    const job = await this.find(name);
    await job.stop();
    this.startDueRuns();
    return job;
  }

  async delete(name: string): Promise<void> {
    const job = await this.stopJob(name);
    await this.parts.folderLocks.run(job.folder, async () => {
      // Another call may have deleted or replaced the job while it was being stopped.
      if (this.jobs.get(keyOf(name)) !== job) return;
      await rm(job.folder, { recursive: true, force: true }).catch((error: unknown) => {
        throw fileError("remove", job.folder, error);
      });
      this.jobs.delete(keyOf(name));
      await job.discard();
    });
  }

  private async add(key: string, job: Job): Promise<void> {
    const earlier = this.jobs.get(key);
    if (earlier && !earlier.hasEnded) {
      const { name, running } = earlier.record;
      const problem = `Job ${name} is already ${running ? "running" : "scheduled"}.`;
      throw new NetclodeError("already-exists", `${problem} Stop it first, or choose another name.`);
    }
    if (!earlier && this.jobs.size >= MAX_JOBS) {
      const advice = "`netclode jobs delete --ended` removes those that have ended.";
      throw new NetclodeError("limit", `A session may have ${MAX_JOBS} jobs. ${advice}`);
    }
    this.requireReadable(key);
    await writeJobRecord(job.folder, job.record).catch((error: unknown) => {
      throw fileError("store the job in", job.folder, explainFullDisk(error, job.folder));
    });
    await earlier?.discard();
    this.jobs.set(key, job);
  }

  private load(key: string): void {
    const folder = join(this.root, key);
    try {
      const record = readJobRecord(folder);
      if (!record) return;
      if (keyOf(record.name) !== key) throw new Error(`Its record is that of job "${printable(record.name, 80)}".`);
      if (this.jobs.size >= MAX_JOBS) throw new Error(`A session may have only ${MAX_JOBS} jobs.`);
      const job = new Job(record, folder, this.parts);
      job.restore();
      this.jobs.set(key, job);
    } catch (error) {
      this.unreadable.set(key, messageOf(error));
      this.parts.logger.warn({ job: key, reason: messageOf(error) }, "cannot read a job");
    }
  }

  private requireReadable(key: string): void {
    const problem = this.whyUnreadable(key);
    if (problem) throw new NetclodeError("failed", problem);
  }

  private whyUnreadable(key: string): string | undefined {
    const folder = join(this.root, key);
    if (this.unreadable.has(key) && !existsSync(folder)) this.unreadable.delete(key);
    const cause = this.unreadable.get(key);
    return cause && `Job ${key} cannot be read, and does not run. ${cause} To give it up, remove ${folder}.`;
  }

  /** Also sets the timer for the next job, if there is one. */
  private startDueRuns(): void {
    clearTimeout(this.timer);
    if (this.state !== "started") return;
    let waitMs = Number.POSITIVE_INFINITY;
    for (const job of this.jobs.values()) {
      if (job.dueAt === undefined) continue;
      const leftMs = job.dueAt - Date.now();
      if (leftMs <= 0) job.startRun();
      else waitMs = Math.min(waitMs, leftMs);
    }
    if (Number.isFinite(waitMs)) this.timer = setTimeout(() => this.startDueRuns(), Math.min(waitMs, MAX_TIMER_MS));
  }
}

/** Names match in any letter case, as folders do on macOS. */
function keyOf(name: string): string {
  return name.trim().toLowerCase();
}
