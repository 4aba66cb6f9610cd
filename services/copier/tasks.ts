// The tasks that write to a volume. They run one at a time, each on a clean slate.
import { NetclodeError } from "#lib/base/errors.js";
import { KeyedSemaphore } from "#lib/base/keyed-semaphore.js";
import { isDiskFull } from "#lib/host/disk-full.js";
import { diskIsFull } from "./store/disk-room.js";
import type { SnapshotStore } from "./store/snapshot-store.js";

export class Tasks {
  private readonly turns = new KeyedSemaphore(1);
  private unfinished = 0;

  constructor(private readonly store: SnapshotStore) {}

  get isBusy(): boolean {
    return this.unfinished > 0;
  }

  /** If `signal` aborts while the task waits for its turn, it never runs. */
  async run<Result>(signal: AbortSignal, task: () => Promise<Result>): Promise<Result> {
    this.unfinished++;
    try {
      return await this.turns.run("", signal, async () => {
        await this.store.clearLeftovers();
        try {
          return await task();
        } finally {
          // What a failed task has half made may be large.
          await this.store.clearLeftovers().catch(() => {});
        }
      });
    } catch (error) {
      throw isDiskFull(error) ? diskIsFull() : NetclodeError.from(error, "failed");
    } finally {
      this.unfinished--;
    }
  }
}
