// Spreads out a user's burst of file reads, since each answer holds up to 512 KiB, in several copies.
import { KeyedSemaphore } from "#lib/base/keyed-semaphore.js";
import { Deferred, finishesWithin } from "#lib/base/waiting.js";
import type { Meter } from "#lib/rpc/node/buffer-meter.js";
import type { BufferBudget } from "./buffer-budget.js";

const READS_AT_ONCE = 16;
/** The longest that an unread answer keeps its place, so that one stalled client cannot stop its user's others. */
const UNREAD_ANSWER_MS = 3_000;

export class FileReadQueue {
  private readonly places = new KeyedSemaphore(READS_AT_ONCE);

  constructor(private readonly budget: BufferBudget) {}

  /** Runs `read` when a place is free, and resolves to its answer. The place is kept until that answer has left. */
  run<Answer>(
    user: string,
    signal: AbortSignal,
    meter: Meter | undefined,
    read: () => Promise<Answer>,
  ): Promise<Answer> {
    const answer = new Deferred<Answer>();
    const readAndSend = async (): Promise<void> => {
      answer.resolve(await read());
      if (meter) await finishesWithin(this.budget.untilClosed(meter), UNREAD_ANSWER_MS);
    };
    this.places.run(user, signal, readAndSend).catch(answer.reject);
    return answer.promise;
  }
}
