// Some hundreds of packed rows in one piece of memory, outside the heap that the garbage collector has to walk.
import { constants, deflateRawSync, inflateRawSync } from "node:zlib";
import type { Pen, Row } from "#lib/terminal/xterm-internals.js";
import { allocatePages, releasePages } from "../../pages.js";
import { packRow, unpackRow } from "./row-codec.js";

export class RowBlock {
  /** Where each row starts, and then where the last one ends. */
  private readonly offsets = [0];
  private pages: Buffer<ArrayBuffer>;
  /** Shows the packed rows. Unset while the block is compressed, unless it is being read. */
  private view: DataView | undefined;
  private isCompressed = false;

  /** `firstSerial` says how many rows were added to earlier blocks. */
  constructor(
    readonly firstSerial: number,
    bytes: number,
  ) {
    this.pages = allocatePages(bytes);
    this.view = viewOf(this.pages);
  }

  /** The serial after that of its last row. */
  get endSerial(): number {
    return this.firstSerial + this.offsets.length - 1;
  }

  get freeBytes(): number {
    return this.isCompressed ? 0 : this.pages.length - this.usedBytes;
  }

  /** Check `freeBytes` first. */
  add(row: Row): void {
    this.offsets.push(packRow(row, this.view as DataView, this.usedBytes));
  }

  /** Drops the rows from `endSerial` on. */
  truncate(endSerial: number): void {
    this.offsets.length = endSerial - this.firstSerial + 1;
  }

  /** Call `stopReading` before going on to another block. */
  read(serial: number, blankRow: Row, anyPen: Pen): void {
    this.view ??= viewOf(inflateRawSync(this.pages));
    const index = serial - this.firstSerial;
    unpackRow(this.view, this.offsets[index] as number, this.offsets[index + 1] as number, blankRow, anyPen);
  }

  stopReading(): void {
    if (this.isCompressed) this.view = undefined;
  }

  compress(): void {
    if (this.isCompressed) return;
    const compressed = deflateRawSync(this.pages.subarray(0, this.usedBytes), { level: constants.Z_BEST_SPEED });
    this.release();
    this.pages = allocatePages(compressed.length);
    this.pages.set(compressed);
    this.isCompressed = true;
  }

  release(): void {
    this.view = undefined;
    releasePages(this.pages);
  }

  private get usedBytes(): number {
    return this.offsets[this.offsets.length - 1] as number;
  }
}

function viewOf({ buffer, byteOffset, length }: Buffer): DataView {
  return new DataView(buffer, byteOffset, length);
}
