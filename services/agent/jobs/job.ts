// One job: its runs, its record, and what the session's activity says about it.
import { messageOf } from "#lib/base/errors.js";
import type { KeyedMutex } from "#lib/base/keyed-mutex.js";
import { formatDuration } from "#lib/base/units.js";
import type { Logger } from "#lib/host/logger.js";
import { randomId } from "#lib/host/random-id.js";
import type { ActivityBoard } from "../activity/activity-board.js";
import type { Environment } from "../processes/environment.js";
import { JobLog } from "./job-log.js";
import { type JobRecord, writeJobRecord } from "./job-record.js";
import { JobRun, type RunEnd } from "./job-run.js";
import { parseSchedule, type Schedule } from "./schedule.js";

const INTERRUPTED: RunEnd = { code: null, outcome: "interrupted" };

export interface JobParts {
  environment: Environment;
  board: ActivityBoard;
  logger: Logger;
  /** Held, with a job's folder as the key, for each change to its record. */
  folderLocks: KeyedMutex;
  /** Called after each run, since the next may be due. */
  onRunEnded(): void;
}

export class Job {
  readonly log: JobLog;
  private readonly schedule: Schedule | undefined;
  /** `done` resolves when the run's end has been stored. */
  private current: { run: JobRun; done: Promise<void> } | undefined;
  /** One for each caller who waits for the job, or follows it. */
  private readonly watchers = new Set<() => void>();
  /** Set while the user would have been notified of the result, had nobody been watching. */
  private isNoticeHeld = false;
  private isUnsaved = false;
  private isDiscarded = false;

  /** Throws if the record's schedule is not valid. */
  constructor(
    readonly record: JobRecord,
    readonly folder: string,
    private readonly parts: JobParts,
  ) {
    this.log = new JobLog(folder, record.id, () => this.tellWatchers());
    this.schedule = record.every ? parseSchedule(record.every, record.timeZone) : undefined;
  }

  /** Whether it is not running, and never will again. */
  get hasEnded(): boolean {
    return this.record.running === null && this.record.nextAt === null;
  }

  get endedRuns(): number {
    return this.record.runs - (this.record.running ? 1 : 0);
  }

  /** When to call `startRun`. Undefined during a run, so that runs never overlap. */
  get dueAt(): number | undefined {
    return this.current ? undefined : (this.record.nextAt ?? undefined);
  }

  /** Takes over a job that an earlier agent stored. */
  restore(): void {
    this.log.load(this.record.outputBytes);
    if (this.record.running) void this.finishRun(INTERRUPTED, { notifies: true });
    else this.publish();
  }

  startRun(): void {
    const { record } = this;
    const now = Date.now();
    // The next time lies after now, so however many times were missed, this one run stands for them all.
    record.nextAt = this.schedule?.next(record.nextAt ?? now, now) ?? null;
    record.runs++;
    record.running = { startedAt: now, offset: this.log.end };
    const run = new JobRun(this.log);
    this.current = { run, done: this.carryOut(run) };
  }

  /** Cancels the schedule and ends the run. The user who asks for this needs no result. */
  async stop(): Promise<void> {
    this.record.nextAt = null;
    this.current?.run.end("stopped");
    await this.current?.done;
    this.clearResult();
    await this.commit();
  }

  /**
   * The first step of a pause. The run counts as interrupted before its process hears of it, so no exit code can change
   * that. A record that could not be stored earlier gets another try.
   */
  async recordPause(): Promise<void> {
    const isCut = this.record.running !== null && !this.current?.run.isEnding;
    if (isCut) await this.finishRun(INTERRUPTED, { notifies: false });
    else await this.saveIfChanged();
  }

  /** The second step of a pause. */
  async endProcesses(): Promise<void> {
    this.current?.run.end("interrupted");
    await this.current?.done;
    await this.saveIfChanged();
  }

  /** Calls `onChange` after each change, until the returned function is called. Meanwhile nobody is notified. */
  watch(onChange: () => void): () => void {
    this.watchers.add(onChange);
    return () => {
      this.watchers.delete(onChange);
      // The last watcher has left without seeing the result, as when its connection was dead.
      if (this.watchers.size > 0 || !this.isNoticeHeld) return;
      this.giveNotice();
      void this.commit();
    };
  }

  /** Clears the result, unless it is of a later run than number `run`. */
  async markSeen(run: number): Promise<void> {
    if (!this.record.result || run < this.endedRuns) return;
    this.clearResult();
    await this.commit();
  }

  /** For a job that has ended, and is deleted or replaced. The caller holds the folder's lock. */
  async discard(): Promise<void> {
    this.isDiscarded = true;
    this.parts.board.set(`job ${this.record.name}`, undefined);
    await this.log.remove();
  }

  private async carryOut(run: JobRun): Promise<void> {
    const { record } = this;
    // The start is stored first. Otherwise, after a crash, the run would be repeated and not shown as interrupted.
    await this.commit();
    const command = { ...record, env: { NETCLODE_JOB: record.name, ...record.env } };
    // A pause may have recorded the run's end already: before the process could start, or while it ran.
    const end = record.running ? await run.run(command, this.parts.environment) : INTERRUPTED;
    if (record.running) await this.finishRun(end, { notifies: true });
    this.current = undefined;
    this.parts.onRunEnded();
  }

  private async finishRun(end: RunEnd, { notifies }: { notifies: boolean }): Promise<void> {
    const { record } = this;
    if (!record.running) return;
    const endedAt = Date.now();
    record.lastRun = { ...record.running, endedAt, ...end };
    record.running = null;
    if (end.outcome !== "stopped") {
      const state = end.code === 0 ? "done" : "error";
      const since = record.result?.state === state ? record.result.since : endedAt;
      record.result = { state, message: this.describe(end), since, noticeId: record.noticeIds[state] ?? "" };
      this.isNoticeHeld = notifies;
      if (notifies && this.watchers.size === 0) this.giveNotice();
    }
    this.parts.logger.info({ job: record.name, ...end }, "job ended");
    await this.commit();
  }

  private describe({ code, outcome }: RunEnd): string {
    const { name, timeoutMs } = this.record;
    if (outcome === "interrupted") return `Job ${name} was interrupted`;
    if (outcome === "timed-out") return `Job ${name} timed out after ${formatDuration(timeoutMs)}`;
    return code === 0 ? `Job ${name} finished` : `Job ${name} exited with ${code}`;
  }

  private giveNotice(): void {
    const { result, noticeIds } = this.record;
    this.isNoticeHeld = false;
    if (!result) return;
    result.noticeId ||= randomId();
    noticeIds[result.state] = result.noticeId;
  }

  private clearResult(): void {
    this.record.result = null;
    this.record.noticeIds = {};
    this.isNoticeHeld = false;
  }

  /** Makes a change to the record known, and stores it. */
  private async commit(): Promise<void> {
    this.isUnsaved = true;
    this.publish();
    await this.saveIfChanged();
    this.tellWatchers();
  }

  /** Never rejects: the job goes on from memory if its record cannot be stored. */
  private saveIfChanged(): Promise<void> {
    return this.parts.folderLocks.run(this.folder, async () => {
      if (!this.isUnsaved || this.isDiscarded) return;
      this.isUnsaved = false;
      this.record.outputBytes = this.log.end;
      try {
        await writeJobRecord(this.folder, this.record);
      } catch (error) {
        this.isUnsaved = true;
        this.parts.logger.warn({ job: this.record.name, reason: messageOf(error) }, "cannot store the job");
      }
    });
  }

  /** A result that has not been seen stays while the schedule's next run is under way. */
  private publish(): void {
    if (this.isDiscarded) return;
    const { name, result, running } = this.record;
    const working = running && { message: `Job ${name} is running`, since: running.startedAt, noticeId: "" };
    const shown = result ?? (working && { ...working, state: "working" as const });
    this.parts.board.set(`job ${name}`, shown ? { ...shown, kind: "job", app: name, terminal: "" } : undefined);
  }

  private tellWatchers(): void {
    for (const onChange of this.watchers) onChange();
  }
}
