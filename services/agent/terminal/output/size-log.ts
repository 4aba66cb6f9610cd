// The sizes that a terminal has had, each with its place in the output.
import type { Size } from "../size.js";

/** Dragging a window makes some dozens of changes a second. A viewer that has missed more gets a snapshot. */
const MAX_CHANGES = 4096;

export interface SizeChange {
  /** Counts up from zero, which is the terminal's first size. */
  serial: number;
  /** The output from here on was printed at `size`. */
  offset: number;
  size: Size;
}

export class SizeLog {
  latest: SizeChange;
  /** Oldest first, with no serial missing. */
  private readonly changes: SizeChange[];

  constructor({ cols, rows }: Size) {
    this.latest = { serial: 0, offset: 0, size: { cols, rows } };
    this.changes = [this.latest];
  }

  add(offset: number, { cols, rows }: Size): void {
    this.latest = { serial: this.latest.serial + 1, offset, size: { cols, rows } };
    this.changes.push(this.latest);
    if (this.changes.length > MAX_CHANGES) this.changes.shift();
  }

  /** The change that followed `change`. Undefined if there is none yet, or if it has been forgotten. */
  after(change: SizeChange): SizeChange | undefined {
    return this.changes[this.changes.length - (this.latest.serial - change.serial)];
  }

  /**
   * The size that a viewer has if it has the output up to `offset`, or undefined if that has been forgotten. Several
   * changes can lie at exactly that offset. Of those, the viewer has the ones up to the serial `lastSent`.
   */
  at(offset: number, lastSent: number): SizeChange | undefined {
    return this.changes.findLast(
      (change) => change.offset < offset || (change.offset === offset && change.serial <= lastSent),
    );
  }
}
