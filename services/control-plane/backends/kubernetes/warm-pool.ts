// Keeps the warm pool full and current, and deletes what an interrupted create left behind. Only the leader runs this.
import { hasReason, messageOf } from "#lib/base/errors.js";
import { abortable, backoffMs, Deferred, sleep } from "#lib/base/waiting.js";
import type { Logger } from "#lib/host/logger.js";
import type { Inventory } from "./inventory.js";
import type { SandboxSet, StatefulSets } from "./stateful-sets.js";

/** A create takes well under a second. One that is slower than this finds its set gone, and starts again. */
const ABANDONED_MS = 20_000;
/** The pause between rounds. It lets whoever took from the pool reach a prompt before the refill loads the node. */
const SETTLE_MS = 1_000;
const MAX_RETRY_MS = 60_000;

export class WarmPool {
  /** When each "creating" set was first seen, by this replica's own clock. */
  private firstSeen = new Map<string, number>();

  constructor(
    private readonly inventory: Inventory,
    private readonly sets: StatefulSets,
    private readonly poolSize: number,
    private readonly log: Logger,
  ) {}

  /** Rejects when `signal` aborts. With nothing to do, it runs no timer. */
  async run(signal: AbortSignal): Promise<void> {
    let nextChange = new Deferred();
    const unwatch = this.inventory.watchSets(() => nextChange.resolve());
    try {
      let failures = 0;
      for (;;) {
        nextChange = new Deferred();
        try {
          await this.deleteAbandoned();
          await this.fillPool(signal);
          failures = 0;
          if (this.firstSeen.size === 0) await abortable(nextChange.promise, signal);
        } catch (error) {
          signal.throwIfAborted();
          if (!hasReason(error, "conflict", "not-found"))
            this.log.warn({ reason: messageOf(error) }, "pool not tended");
          await sleep(backoffMs(failures, 250, MAX_RETRY_MS), signal);
          failures++;
        }
        await sleep(SETTLE_MS, signal);
      }
    } finally {
      unwatch();
    }
  }

  private async deleteAbandoned(): Promise<void> {
    const now = performance.now();
    const unfinished = this.sets.inPhase("creating");
    this.firstSeen = new Map(unfinished.map(({ metadata: { uid } }) => [uid, this.firstSeen.get(uid) ?? now]));
    for (const set of unfinished) {
      if (now - (this.firstSeen.get(set.metadata.uid) ?? now) > ABANDONED_MS)
        await this.discard(set, "abandoned sandbox deleted");
    }
  }

  private async fillPool(signal: AbortSignal): Promise<void> {
    const members = this.sets.inPhase("pool");
    const kept = members.filter((set) => this.sets.isCurrent(set)).slice(0, this.poolSize);
    for (const set of members) if (!kept.includes(set)) await this.discard(set, "pool member retired");
    for (let index = 0; index < this.poolSize; index++) {
      signal.throwIfAborted();
      const set = kept[index] ?? (await this.sets.add("pool"));
      if (set.spec?.replicas !== 0) continue;
      await this.sets.ensureKeyAndVolume(set);
      await this.sets.change(this.latestCopy(set), { run: true });
    }
  }

  /**
   * Kubernetes writes a new set's status at once, so a write to the first copy would meet a conflict. If the set has
   * left the pool meanwhile, this returns the old copy, and that conflict is wanted.
   */
  private latestCopy(set: SandboxSet): SandboxSet {
    return this.sets.inPhase("pool").find(({ metadata }) => metadata.uid === set.metadata.uid) ?? set;
  }

  private async discard(set: SandboxSet, message: string): Promise<void> {
    await this.sets.discard(set);
    this.log.info({ session: set.metadata.name }, message);
  }
}
