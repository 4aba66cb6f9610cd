// The leader's work for one session: it gathers notices into notifications, and delivers the latest to each target.
//
// A notification is stored in the session's outbox before it is sent, and each target is struck off once it has had
// it. The deliveries follow that record, whichever leader wrote it.
import { setMaxListeners } from "node:events";
import { type Activity, byUrgency, needsUser } from "#lib/activity/activity.js";
import { messageOf } from "#lib/base/errors.js";
import { KeyedMutex } from "#lib/base/keyed-mutex.js";
import type { KeyedSemaphore } from "#lib/base/keyed-semaphore.js";
import { backoffMs, sleep } from "#lib/base/waiting.js";
import type { Logger } from "#lib/host/logger.js";
import type { Records } from "#lib/records/records.js";
import type { StoredActivities } from "../activity/stored-activities.js";
import type { Sandbox, Sandboxes } from "../backends/sandboxes.js";
import type { OutboxRecord } from "./outbox-record.js";
import type { Pace } from "./pace.js";
import type { Sender } from "./sender.js";
import type { Target } from "./target-record.js";
import type { Targets } from "./targets.js";

/** Several times the activities that a session can have, since an id may vanish and come back. */
const MAX_TOLD = 128;

export interface NotifierParts {
  sandboxes: Sandboxes;
  activities: StoredActivities;
  outboxes: Records<OutboxRecord>;
  targets: Targets;
  sender: Sender;
  pace: Pace;
  log: Logger;
}

/** The sending of one notification to all its targets. */
interface Round {
  outbox: OutboxRecord;
  /** Ends its waits once there is a newer notification. A request that is under way may finish. */
  replaced: AbortController;
  /** The targets that are owed nothing more, and that the next write strikes off. */
  finished: Set<string>;
}

export class SessionNotifier {
  private readonly stopping = new AbortController();
  private readonly writes = new KeyedMutex();
  private isGathering = false;
  private round: Round | undefined;

  /** All sessions share `requests`, in which each target has a key. */
  constructor(
    private readonly parts: NotifierParts,
    private readonly requests: KeyedSemaphore,
    private readonly session: Pick<Sandbox, "id" | "name" | "owner">,
  ) {
    setMaxListeners(0, this.stopping.signal);
  }

  /** Starts whatever is to be done. Call it after each change that could matter. */
  check(): void {
    if (this.stopping.signal.aborted) return;
    const outbox = this.storedOutbox();
    if (outbox && !isSameNotification(outbox, this.round?.outbox)) this.startRound(outbox);
    if (!this.isGathering && this.dueNotices(outbox).length > 0) void this.gather();
  }

  stop(): void {
    this.stopping.abort();
    this.round?.replaced.abort();
  }

  /** Makes notifications, one after each wait, for as long as notices are due. */
  private async gather(): Promise<void> {
    const { pace, log } = this.parts;
    const { signal } = this.stopping;
    this.isGathering = true;
    let failures = 0;
    while (!signal.aborted && this.dueNotices(this.storedOutbox()).length > 0) {
      const last = this.storedOutbox();
      // The bound holds if the clock has been set back, or if the previous leader's was ahead.
      const gapLeftMs = last ? Math.min(last.madeAt + last.gapMs - Date.now(), last.gapMs) : 0;
      const nextGapMs = last && gapLeftMs > 0 ? Math.min(2 * last.gapMs, pace.maxGapMs) : pace.firstGapMs;
      const retryMs = failures > 0 ? backoffMs(failures, pace.firstRetryMs, pace.maxGapMs) : 0;
      try {
        await sleep(Math.max(pace.burstMs, gapLeftMs, retryMs), signal);
        await this.makeNotification(nextGapMs);
        failures = 0;
      } catch (error) {
        failures++;
        if (!signal.aborted)
          log.warn({ session: this.session.id, reason: messageOf(error) }, "cannot store a notification");
      }
    }
    this.isGathering = false;
  }

  /** Stores the most urgent notice that is still due as the one to send, and counts all that are due as told. */
  private async makeNotification(gapMs: number): Promise<void> {
    const { outboxes, targets } = this.parts;
    const { id, owner } = this.session;
    const recipients = await targets.recipients(owner);
    const last = this.storedOutbox();
    const due = this.dueNotices(last);
    const [chosen] = due;
    if (!chosen || this.stopping.signal.aborted) return;

    const { since, ...notice } = chosen;
    const owed = recipients.filter(({ createdAt }) => createdAt <= since).map((target) => target.id);
    const dueIds = due.map(({ noticeId }) => noticeId);
    const showing = this.activities().map(({ noticeId }) => noticeId);
    const made = { id, told: dueIds, notice, owed, madeAt: Date.now(), gapMs };
    const replace = (stored: OutboxRecord): OutboxRecord => {
      // Another leader has got there first, or this very write has been made already.
      if (stored.told.includes(notice.noticeId)) return stored;
      return { ...made, told: toldAfter(stored.told, dueIds, showing) };
    };
    await this.writes.run(id, async () => {
      if (!last) await outboxes.add(made);
      const isStored = this.storedOutbox()?.told.includes(notice.noticeId) || (await outboxes.update(id, replace));
      if (!isStored) throw new Error("Its outbox is damaged, or comes from a newer netclode.");
    });
  }

  private startRound(outbox: OutboxRecord): void {
    this.round?.replaced.abort();
    const round = { outbox, replaced: new AbortController(), finished: new Set<string>() };
    setMaxListeners(0, round.replaced.signal);
    this.round = round;
    for (const targetId of outbox.owed) {
      this.deliver(round, targetId).catch((error: unknown) => {
        if (round.replaced.signal.aborted) return;
        const fields = { session: this.session.id, target: targetId, reason: messageOf(error) };
        this.parts.log.warn(fields, "cannot update an outbox");
      });
    }
  }

  private async deliver(round: Round, targetId: string): Promise<void> {
    const { firstRetryMs, maxRetryMs, maxAttempts } = this.parts.pace;
    const { signal } = round.replaced;
    for (let attempts = 1; ; attempts++) {
      const isFinished = await this.requests.run(targetId, signal, () => this.attempt(round, targetId));
      if (isFinished || attempts >= maxAttempts) break;
      await sleep(backoffMs(attempts - 1, firstRetryMs, maxRetryMs), signal);
    }
    await this.strikeOff(round, targetId);
  }

  /** Resolves to whether the target is owed nothing more. */
  private async attempt({ outbox, replaced }: Round, targetId: string): Promise<boolean> {
    const { targets, sender, pace } = this.parts;
    const { id, name, owner } = this.session;
    const isTarget = (target: Target): boolean => target.id === targetId;
    const now = Date.now();
    const sendAt = Math.max(now, targets.stored(owner).find(isTarget)?.lastFailure?.retryAt ?? 0);
    if (sendAt >= outbox.madeAt + pace.lifetimeMs) return true;
    if (sendAt > now) await sleep(sendAt - now, replaced.signal);

    // While the storage is out of reach, it may be unknown whether a subscription's token still holds.
    const recipients = await targets.recipients(owner).catch(() => undefined);
    if (!recipients) return false;
    replaced.signal.throwIfAborted();
    const target = recipients.find(isTarget);
    if (!target || !this.storedOutbox()?.owed.includes(targetId)) return true;
    const notification = {
      sessionId: id,
      sessionName: name,
      notice: outbox.notice,
      needyCount: countNeedy(this.parts, owner),
    };
    const { kind } = await sender.send(owner, target, notification, this.stopping.signal);
    return kind !== "unavailable";
  }

  /** Targets that finish while a write is under way share the next one. */
  private strikeOff({ outbox, finished }: Round, targetId: string): Promise<void> {
    const { id } = this.session;
    finished.add(targetId);
    const strike = (stored: OutboxRecord): OutboxRecord =>
      isSameNotification(stored, outbox)
        ? { ...stored, owed: stored.owed.filter((other) => !finished.has(other)) }
        : stored;
    return this.writes.run(id, async () => {
      const stored = this.storedOutbox();
      if (stored && strike(stored).owed.length < stored.owed.length) await this.parts.outboxes.update(id, strike);
    });
  }

  /** Most urgent first. A state that is older than all the owner's targets is never due, and so costs no write. */
  private dueNotices(outbox: OutboxRecord | undefined): Activity[] {
    const isUntold = ({ state, noticeId }: Activity): boolean =>
      needsUser(state) && noticeId !== "" && !outbox?.told.includes(noticeId);
    const untold = this.activities().filter(isUntold);
    if (untold.length === 0) return [];
    const oldestTarget = this.parts.targets.stored(this.session.owner)[0];
    return untold.filter(({ since }) => oldestTarget && oldestTarget.createdAt <= since).sort(byUrgency);
  }

  private activities(): Activity[] {
    const sandbox = this.parts.sandboxes.get(this.session.id);
    return sandbox ? this.parts.activities.of(sandbox) : [];
  }

  private storedOutbox(): OutboxRecord | undefined {
    return this.parts.outboxes.list().find(({ id }) => id === this.session.id);
  }
}

/** How many of the user's sessions need them. */
export function countNeedy({ sandboxes, activities }: NotifierParts, user: string): number {
  const isNeedy = (sandbox: Sandbox): boolean => activities.of(sandbox).some(({ state }) => needsUser(state));
  return sandboxes.list().filter((sandbox) => sandbox.owner === user && isNeedy(sandbox)).length;
}

function isSameNotification(a: OutboxRecord, b: OutboxRecord | undefined): boolean {
  return a.madeAt === b?.madeAt && a.notice.noticeId === b.notice.noticeId;
}

/** The ids that are still showing count as the newest, so that a busy terminal cannot push out a quiet one's. */
function toldAfter(told: string[], added: string[], showing: string[]): string[] {
  const gone = told.filter((id) => !showing.includes(id));
  const kept = told.filter((id) => showing.includes(id));
  return [...new Set([...gone, ...kept, ...added])].slice(-MAX_TOLD);
}
