// Some hundreds of packed rows in one piece of memory, outside the heap that the garbage collector has to walk.
import type { Pen, Row } from "#lib/terminal/xterm-internals.js";
import { allocatePages, releasePages } from "../../pages.js";
import { packRow, unpackRow } from "./row-codec.js";

export class RowBlock {
  /** Where each row starts, and then where the last one ends. */
  private readonly offsets = [0];
  private readonly pages: Buffer<ArrayBuffer>;
  private readonly view: DataView;

  /** `firstSerial` says how many rows were added to earlier blocks. */
  constructor(
    readonly firstSerial: number,
    private readonly bytes: number,
  ) {
    this.pages = allocatePages(bytes);
    this.view = new DataView(this.pages.buffer, 0, bytes);
  }

  /** The serial after that of its last row. */
  get endSerial(): number {
    return this.firstSerial + this.offsets.length - 1;
  }

  get freeBytes(): number {
    return this.bytes - this.usedBytes;
  }

  /** Check `freeBytes` first. */
  add(row: Row): void {
    this.offsets.push(packRow(row, this.view, this.usedBytes));
  }

  /** Drops the rows from `endSerial` on. */
  truncate(endSerial: number): void {
    this.offsets.length = endSerial - this.firstSerial + 1;
  }

  read(serial: number, blankRow: Row, anyPen: Pen): void {
    const index = serial - this.firstSerial;
    unpackRow(this.view, this.offsets[index] as number, this.offsets[index + 1] as number, blankRow, anyPen);
  }

  release(): void {
    releasePages(this.pages);
  }

  private get usedBytes(): number {
    return this.offsets[this.offsets.length - 1] as number;
  }
}
