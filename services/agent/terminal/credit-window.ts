// How much output may be on its way to one viewer.
//
// Too little leaves a long link idle, and too much puts Ctrl+C seconds behind a flood. So the window grows
// while credit returns about as fast as it ever has, and shrinks once output queues up on the way.
import { ACKNOWLEDGE_BYTES, KIB, MIB } from "../../../proto/limits.js";

const FIRST_WINDOW_BYTES = 128 * KIB;
/** More than a client may owe without sending credit, or the two would wait for each other. */
const MIN_WINDOW_BYTES = 3 * ACKNOWLEDGE_BYTES;
/** Half the log, so that what was in flight when a link broke can be replayed. */
const MAX_WINDOW_BYTES = 2 * MIB;
const GROW_BELOW_MS = 30;
const SHRINK_ABOVE_MS = 60;

export class CreditWindow {
  private size = FIRST_WINDOW_BYTES;
  private sentBytes = 0;
  private drawnBytes = 0;
  /** When each frame that is still owed was sent, by the count of bytes up to its end. */
  private readonly frames: { end: number; sentAt: number }[] = [];
  private fastestMs = Number.POSITIVE_INFINITY;

  constructor(private readonly now: () => number = () => performance.now()) {}

  /** How many more bytes may be sent. */
  get room(): number {
    return Math.max(0, this.size - (this.sentBytes - this.drawnBytes));
  }

  sent(bytes: number): void {
    this.sentBytes += bytes;
    const last = this.frames.at(-1);
    // Tiny frames share an entry, which bounds the list.
    if (last && Math.floor(last.end / KIB) === Math.floor(this.sentBytes / KIB)) this.frames.pop();
    this.frames.push({ end: this.sentBytes, sentAt: this.now() });
  }

  /** Credit for more than was sent is ignored. */
  drawn(credit: number): void {
    const owed = this.sentBytes - this.drawnBytes;
    const bytes = Math.min(credit, owed);
    this.drawnBytes += bytes;
    let sentAt: number | undefined;
    while (this.frames[0] && this.frames[0].end <= this.drawnBytes) sentAt = this.frames.shift()?.sentAt;
    sentAt ??= this.frames[0]?.sentAt;
    if (sentAt === undefined) return;

    const roundTripMs = this.now() - sentAt;
    // At the smallest window nothing of ours is queued, so a longer trip means that the path has changed.
    const isPathSlower = this.size === MIN_WINDOW_BYTES && owed <= MIN_WINDOW_BYTES;
    this.fastestMs = isPathSlower ? roundTripMs : Math.min(this.fastestMs, roundTripMs);
    const queuedMs = roundTripMs - this.fastestMs;
    if (queuedMs > SHRINK_ABOVE_MS) this.size = Math.max(MIN_WINDOW_BYTES, this.size - Math.ceil(bytes / 2));
    else if (queuedMs < GROW_BELOW_MS && 2 * owed >= this.size)
      this.size = Math.min(MAX_WINDOW_BYTES, this.size + bytes);
  }
}
