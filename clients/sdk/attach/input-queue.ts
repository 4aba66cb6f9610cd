// Input that the terminal has not confirmed, numbered so that a reconnect sends each byte exactly once.
import { INPUT_WINDOW_BYTES, KIB, STALE_INPUT_MS } from "#proto/limits.js";

const MAX_FRAME_BYTES = 32 * KIB;

interface Chunk {
  offset: number;
  data: Uint8Array;
  /** This is wall-clock time, because that keeps running while a laptop sleeps. */
  typedAt: number;
}

export class InputQueue {
  private chunks: Chunk[] = [];
  /** How many chunks have been sent on the current stream. */
  private sentChunks = 0;
  private end = 0;
  /** The offset up to which input has reached the terminal. */
  private written = 0;

  /** The offset after the last byte. */
  get endOffset(): number {
    return this.end;
  }

  get unsentBytes(): number {
    return this.end - (this.chunks[this.sentChunks]?.offset ?? this.end);
  }

  /** The bytes that have not been sent, plus those that were sent but are not known to have arrived. */
  get unconfirmedBytes(): number {
    return this.end - (this.chunks[0]?.offset ?? this.end);
  }

  push(data: Uint8Array): void {
    for (let at = 0; at < data.length; at += MAX_FRAME_BYTES) {
      const part = new Uint8Array(data.subarray(at, at + MAX_FRAME_BYTES));
      this.chunks.push({ offset: this.end, data: part, typedAt: Date.now() });
      this.end += part.length;
    }
  }

  /** The next frame to send, if the agent has room for it. */
  take(): { offset: number; data: Uint8Array } | undefined {
    const chunk = this.chunks[this.sentChunks];
    if (!chunk || chunk.offset + chunk.data.length - this.written > INPUT_WINDOW_BYTES) return undefined;
    this.sentChunks++;
    return chunk;
  }

  confirm(written: number): void {
    if (written <= this.written) return;
    this.written = written;
    this.dropBefore(written);
  }

  /** Starts on a new stream, whose agent has the input up to `received`. Returns how many bytes had to be dropped. */
  restart(received: number, written: number): number {
    this.dropBefore(received);
    this.sentChunks = 0;
    this.written = written;
    const [first] = this.chunks;
    // If the offsets differ, the agent has forgotten this client and what it got from it, so nothing is safe to repeat.
    const canResend = first?.offset === received && Date.now() - first.typedAt < STALE_INPUT_MS;
    if (canResend) return 0;
    const dropped = this.unsentBytes;
    this.chunks = [];
    this.end = received;
    return dropped;
  }

  /** The agent takes whole frames, so `offset` never falls inside a chunk. */
  private dropBefore(offset: number): void {
    const firstKept = this.chunks.findIndex((chunk) => chunk.offset >= offset);
    const dropped = firstKept < 0 ? this.chunks.length : firstKept;
    this.chunks.splice(0, dropped);
    this.sentChunks = Math.max(0, this.sentChunks - dropped);
  }
}
