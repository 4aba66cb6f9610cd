// Stores what the agents say of their activities, at a bounded rate. Only the leader runs this.
import { setMaxListeners } from "node:events";
import type { Activity } from "#lib/activity/activity.js";
import { activitiesFromMessages } from "#lib/activity/activity-message.js";
import { messageOf } from "#lib/base/errors.js";
import { KeyedSemaphore } from "#lib/base/keyed-semaphore.js";
import { backoffMs, onAbort } from "#lib/base/waiting.js";
import type { Logger } from "#lib/host/logger.js";
import type { SessionEventListener } from "../agents/all-agent-events.js";
import type { Sandboxes } from "../backends/sandboxes.js";
import { removeRecordsOfDeletedSessions } from "../sessions/session-records.js";
import type { ActivityRecord, StoredActivities } from "./stored-activities.js";

/** After a few writes in quick succession, a session's writes are this far apart. */
const WRITE_GAP_MS = 250;
const BURST_WRITES = 4;
/** The gap when no state has changed, but only the message of a program that is at work. */
const MINOR_WRITE_GAP_MS = 5_000;
/** Over all sessions. It leaves most of the backend's connections to what users are waiting for. */
const MAX_WRITES_AT_ONCE = 8;
const FIRST_RETRY_MS = 500;
const MAX_RETRY_MS = 60_000;

export interface ActivityWriterParts {
  sandboxes: Sandboxes;
  activities: StoredActivities;
  log: Logger;
}

/** Runs until `signal` aborts. Give the result to `followAllAgents`. */
export function storeActivities(parts: ActivityWriterParts, signal: AbortSignal): SessionEventListener {
  const { sandboxes, activities, log } = parts;
  // Each write that waits for its turn listens to it.
  setMaxListeners(0, signal);
  const writes = new KeyedSemaphore(MAX_WRITES_AT_ONCE);
  const write = (record: ActivityRecord): Promise<void> => writes.run("", signal, () => activities.write(record));
  /** By session id. One outlives a pause, so that the last word before it is still stored. */
  const writers = new Map<string, SessionWriter>();
  const unwatch = sandboxes.watch((id) => {
    if (sandboxes.get(id)) return;
    writers.get(id)?.stop();
    writers.delete(id);
  });
  onAbort(signal, () => {
    unwatch();
    for (const writer of writers.values()) writer.stop();
  });
  removeRecordsOfDeletedSessions(activities.records, sandboxes, log, signal);

  return {
    onEvent({ id, state }, event) {
      if (event.case !== "activity") return;
      const writer = writers.get(id) ?? new SessionWriter(write, log);
      writers.set(id, writer);
      writer.set({ id, boot: state.boot, activities: activitiesFromMessages(event.value.activities) });
    },
  };
}

/** Writes one session's record. Of the records that come while it waits, only the last is written. */
class SessionWriter {
  private unwritten: ActivityRecord | undefined;
  private last: { states: string; at: number } | undefined;
  /** The next write may not come before this. It lies in the past while some of the burst is left. */
  private allowedAt = Number.NEGATIVE_INFINITY;
  private failures = 0;
  private timer: NodeJS.Timeout | undefined;
  private phase: "waiting" | "writing" | "stopped" = "waiting";

  constructor(
    private readonly write: (record: ActivityRecord) => Promise<void>,
    private readonly log: Logger,
  ) {}

  set(record: ActivityRecord): void {
    this.unwritten = record;
    this.schedule();
  }

  stop(): void {
    this.phase = "stopped";
    clearTimeout(this.timer);
  }

  private schedule(): void {
    const { unwritten: record, last } = this;
    if (!record || this.phase !== "waiting") return;
    const isMinor = last?.states === statesOf(record);
    const waitMs = Math.max(this.allowedAt, isMinor ? last.at + MINOR_WRITE_GAP_MS : 0) - performance.now();
    clearTimeout(this.timer);
    if (waitMs > 0) this.timer = setTimeout(() => this.flush(record), waitMs);
    else void this.flush(record);
  }

  private async flush(record: ActivityRecord): Promise<void> {
    this.phase = "writing";
    this.unwritten = undefined;
    this.allowedAt = Math.max(this.allowedAt, performance.now() - BURST_WRITES * WRITE_GAP_MS) + WRITE_GAP_MS;
    try {
      await this.write(record);
      this.last = { states: statesOf(record), at: performance.now() };
      this.failures = 0;
    } catch (error) {
      if (this.failures === 0) this.log.warn({ session: record.id, reason: messageOf(error) }, "activity not stored");
      this.unwritten ??= record;
      this.allowedAt = performance.now() + backoffMs(this.failures, FIRST_RETRY_MS, MAX_RETRY_MS);
      this.failures++;
    }
    if (this.phase === "writing") this.phase = "waiting";
    this.schedule();
  }
}

function statesOf({ boot, activities }: ActivityRecord): string {
  const withoutProgress = (activity: Activity): Activity =>
    activity.state === "working" ? { ...activity, message: "" } : activity;
  return JSON.stringify([boot, activities.map(withoutProgress)]);
}
