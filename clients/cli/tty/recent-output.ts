// Keeps the latest output and the window's sizes during it, from which `replay` works out what is on the screen.
import type { TerminalSize } from "#clients/sdk/api.js";
import { KIB } from "#proto/limits.js";

/** Enough to hold the last redraw of the cursor's row, and little enough to replay in a moment. */
const RECENT_BYTES = 256 * KIB;
/** Past this, the oldest output is taken to have been drawn at a later size. */
const MAX_SIZES = 64;

/** Output that was drawn at one size. */
export interface Stretch {
  size: TerminalSize;
  output: Uint8Array;
}

export class RecentOutput {
  private readonly bytes = Buffer.allocUnsafeSlow(2 * RECENT_BYTES);
  private length = 0;
  /** Oldest first. Each is in force from its offset in `bytes`. */
  private sizes: { size: TerminalSize; offset: number }[];

  constructor(size: TerminalSize) {
    this.sizes = [{ size, offset: 0 }];
  }

  get isEmpty(): boolean {
    return this.length === 0;
  }

  /** The result is valid until the next `add`. */
  get stretches(): Stretch[] {
    return this.sizes.map(({ size, offset }, index) => {
      const end = this.sizes[index + 1]?.offset ?? this.length;
      return { size, output: this.bytes.subarray(index === 0 ? 0 : offset, end) };
    });
  }

  /** The last `count` bytes, as one character each. */
  tail(count: number): string {
    return this.bytes.toString("latin1", Math.max(0, this.length - count), this.length);
  }

  add(output: Uint8Array): void {
    const tail = output.subarray(-RECENT_BYTES);
    if (this.length + tail.length > this.bytes.length) {
      const dropped = this.length - RECENT_BYTES;
      this.bytes.copyWithin(0, dropped, this.length);
      this.length = RECENT_BYTES;
      for (const change of this.sizes) change.offset = Math.max(0, change.offset - dropped);
    }
    this.bytes.set(tail, this.length);
    this.length += tail.length;
  }

  noteSize(size: TerminalSize): void {
    this.sizes = [...this.sizes, { size, offset: this.length }].slice(-MAX_SIZES);
  }
}
