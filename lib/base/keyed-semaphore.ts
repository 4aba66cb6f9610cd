// A semaphore for each key: a limited number of tasks with the same key run at once, and the others wait in order.
import { abortable, Deferred } from "./waiting.js";

export class KeyedSemaphore {
  /** One entry for each task of a key. The first `permits` entries hold a permit, and the rest wait for one. */
  private readonly queues = new Map<string, Deferred[]>();

  /** `permits` is how many tasks of one key may run at once. */
  constructor(private readonly permits: number) {}

  /** Runs `task` while holding a permit of `key`. If `signal` aborts during the wait, the task never runs. */
  async run<Result>(key: string, signal: AbortSignal, task: () => Promise<Result>): Promise<Result> {
    const queue = this.queues.get(key) ?? [];
    this.queues.set(key, queue);
    const acquired = new Deferred();
    queue.push(acquired);
    if (queue.length <= this.permits) acquired.resolve();
    try {
      await abortable(acquired.promise, signal);
      return await task();
    } finally {
      queue.splice(queue.indexOf(acquired), 1);
      // If this task held a permit, the first waiter has moved up into the last place that has one.
      queue[this.permits - 1]?.resolve();
      if (queue.length === 0) this.queues.delete(key);
    }
  }
}
