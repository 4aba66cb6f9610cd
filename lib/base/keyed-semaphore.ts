// Lets only so many tasks of one key run at once. The others wait, in order.
import { abortable, Deferred } from "./waiting.js";

export class Semaphores {
  /** By key: the tasks that run, and then those that wait. */
  private readonly queues = new Map<string, Deferred[]>();

  constructor(private readonly atOnce: number) {}

  /** Gives up its place in the queue when `signal` aborts. */
  async run<Result>(key: string, signal: AbortSignal, task: () => Promise<Result>): Promise<Result> {
    const queue = this.queues.get(key) ?? [];
    this.queues.set(key, queue);
    const turn = new Deferred();
    if (queue.push(turn) <= this.atOnce) turn.resolve();
    try {
      await abortable(turn.promise, signal);
      return await task();
    } finally {
      queue.splice(queue.indexOf(turn), 1);
      queue[this.atOnce - 1]?.resolve();
      if (queue.length === 0) this.queues.delete(key);
    }
  }
}
