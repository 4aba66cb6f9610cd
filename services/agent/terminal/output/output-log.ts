// The latest output of a terminal, addressed by how many bytes came before.
import { MIB } from "#proto/limits.js";
import { allocatePages, releasePages } from "../pages.js";

/** How far back a reconnect can be replayed exactly. */
const LOG_BYTES = 4 * MIB;

export interface Span {
  from: number;
  /** Infinity while the span is still growing. */
  to: number;
}

export class OutputLog {
  end = 0;
  /** A ring buffer. The system commits memory to it only as it fills. */
  private ring: Buffer<ArrayBuffer>;
  /**
   * The escape sequences that were too long for the scanner to buffer whole, such as images, in order. A reader that
   * starts inside one must skip the rest of it.
   */
  private readonly longSequences: Span[] = [];

  constructor(private capacity = LOG_BYTES) {
    this.ring = allocatePages(capacity);
  }

  get start(): number {
    return Math.max(0, this.end - this.capacity);
  }

  append(data: Uint8Array): void {
    let done = 0;
    while (done < data.length) {
      const at = this.end % this.capacity;
      const part = data.subarray(done, done + this.capacity - at);
      this.ring.set(part, at);
      this.end += part.length;
      done += part.length;
    }
  }

  /** Keeps only the last `capacity` bytes from now on, and gives the rest of its memory back. */
  shrink(capacity: number): void {
    if (capacity >= this.capacity) return;
    const { ring } = this;
    const kept = this.readAll(Math.max(0, this.end - capacity), this.end);
    this.ring = allocatePages(capacity);
    this.capacity = capacity;
    this.end -= kept.length;
    this.append(kept);
    releasePages(ring);
  }

  /** Appends one piece of a long sequence. */
  appendPiece(data: Uint8Array, isLast: boolean): void {
    let span = this.longSequences.at(-1);
    if (span?.to !== Number.POSITIVE_INFINITY) {
      span = { from: this.end, to: Number.POSITIVE_INFINITY };
      this.longSequences.push(span);
    }
    this.append(data);
    if (isLast) span.to = this.end;
    while ((this.longSequences[0] as Span).to < this.start) this.longSequences.shift();
  }

  /** The first long sequence that ends after `offset`. */
  longSequenceAfter(offset: number): Span | undefined {
    return this.longSequences.find(({ to }) => to > offset);
  }

  /** The bytes from `from` up to `to`, or fewer if the ring wraps first. The next append may overwrite them. */
  read(from: number, to: number): Buffer {
    const at = from % this.capacity;
    return this.ring.subarray(at, Math.min(this.capacity, at + Math.min(to, this.end) - from));
  }

  /** All bytes from `from` up to `to`, copied only if they wrap around the ring. */
  readAll(from: number, to: number): Buffer {
    const first = this.read(from, to);
    return first.length === to - from ? first : Buffer.concat([first, this.read(from + first.length, to)]);
  }
}
