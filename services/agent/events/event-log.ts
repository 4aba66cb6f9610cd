// What the agent has to tell the control plane unasked.
//
// An event states how things now are with one subject, and replaces the earlier event about that subject. So the log
// holds one entry for each subject, and a listener that is slow or has been away never needs more than those.
import { randomUUID } from "node:crypto";
import { abortable, Deferred } from "#lib/base/waiting.js";

export interface LoggedEvent<Event> {
  event: Event;
  /** Give this to `follow` to go on after this event. */
  cursor: string;
}

export class EventLog<Event> {
  /** Tells this log's cursors from those of an earlier run of the agent. */
  private readonly id = randomUUID();
  /** By subject, oldest first. Whoever publishes must bound the number of its subjects. */
  private readonly entries = new Map<string, { event: Event; sequence: number }>();
  private lastSequence = 0;
  private readonly waiting = new Set<Deferred>();

  publish(subject: string, event: Event): void {
    this.lastSequence++;
    // A Map keeps the order of insertion, so deleting first moves the subject to the end.
    this.entries.delete(subject);
    this.entries.set(subject, { event, sequence: this.lastSequence });
    for (const listener of this.waiting) listener.resolve();
  }

  /** Yields the events after `cursor`, and then each new one. It throws when `signal` aborts. */
  async *follow(cursor: string, signal: AbortSignal): AsyncGenerator<LoggedEvent<Event>, never> {
    let position = this.sequenceOf(cursor);
    for (;;) {
      const next = [...this.entries.values()].find(({ sequence }) => sequence > position);
      if (next) {
        position = next.sequence;
        yield { event: next.event, cursor: `${this.id}:${position}` };
      } else {
        await this.nextPublication(signal);
      }
    }
  }

  /** Zero, which is before every event, for a cursor that this log did not give. */
  private sequenceOf(cursor: string): number {
    const [id, text] = cursor.split(":");
    const sequence = Number(text);
    return id === this.id && sequence <= this.lastSequence ? sequence : 0;
  }

  private async nextPublication(signal: AbortSignal): Promise<void> {
    const published = new Deferred();
    this.waiting.add(published);
    try {
      await abortable(published.promise, signal);
    } finally {
      this.waiting.delete(published);
    }
  }
}
