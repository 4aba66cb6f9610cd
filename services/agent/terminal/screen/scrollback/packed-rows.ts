// A queue of rows of one width, in packed form.
import type { RowList } from "#lib/terminal/rewrap.js";
import type { Pen, Row } from "#lib/terminal/xterm-internals.js";
import { KIB } from "#proto/limits.js";
import { RowBlock } from "./row-block.js";
import { maxPackedBytes } from "./row-codec.js";

/** Memory is taken and given back in steps of this size. A row that might not fit in one gets a larger block. */
const BLOCK_BYTES = 64 * KIB;
/** Readers look at a row together with its neighbours, so this many stay unpacked. */
const UNPACKED_ROWS = 4;

export class PackedRows implements RowList {
  length = 0;
  /** The serial of the first row. Serials count all rows that were ever added. */
  private firstSerial = 0;
  private readonly blocks: RowBlock[] = [];
  private blockInUse: RowBlock | undefined;
  /** Each row has its place here by its serial, modulo `UNPACKED_ROWS`. */
  private readonly unpacked: { serial: number; row: Row }[];

  /** `blank` is an empty row of the right width, which must stay so. */
  constructor(
    private readonly blank: Row,
    private readonly anyPen: Pen,
  ) {
    this.unpacked = Array.from({ length: UNPACKED_ROWS }, () => ({ serial: -1, row: blank.clone() }));
  }

  /** The row is only lent: see `RowList`. */
  get(y: number): Row | undefined {
    if (y < 0 || y >= this.length) return undefined;
    const serial = this.firstSerial + y;
    const place = this.unpacked[serial % UNPACKED_ROWS] as { serial: number; row: Row };
    if (place.serial !== serial) {
      // Its last reader may have changed its width. Unlike `copyFrom`, this restores that without allocating.
      place.row.resize(this.blank.length, this.anyPen);
      place.row.copyFrom(this.blank);
      this.blockWith(serial).read(serial, place.row, this.anyPen);
      place.serial = serial;
    }
    return place.row;
  }

  /** Adds a copy of `row`. */
  push(row: Row): void {
    const bytes = maxPackedBytes(row);
    let block = this.blocks.at(-1);
    if (!block || block.freeBytes < bytes) {
      block = new RowBlock(this.firstSerial + this.length, Math.max(BLOCK_BYTES, bytes));
      this.blocks.push(block);
    }
    block.add(row);
    this.length++;
  }

  /** Drops the first `count` rows, or all if there are fewer. */
  dropFirst(count: number): void {
    const dropped = Math.min(count, this.length);
    this.firstSerial += dropped;
    this.length -= dropped;
    while (this.blocks[0] && this.blocks[0].endSerial <= this.firstSerial) this.blocks.shift()?.release();
  }

  /** Drops the rows after the first `length`. */
  truncate(length: number): void {
    this.length = Math.min(length, this.length);
    const endSerial = this.firstSerial + this.length;
    while ((this.blocks.at(-1)?.firstSerial ?? -1) >= endSerial) this.blocks.pop()?.release();
    this.blocks.at(-1)?.truncate(endSerial);
    // The serials of the dropped rows will be used again.
    this.blockInUse = undefined;
    for (const place of this.unpacked) place.serial = -1;
  }

  private blockWith(serial: number): RowBlock {
    const { blockInUse } = this;
    if (blockInUse && serial >= blockInUse.firstSerial && serial < blockInUse.endSerial) return blockInUse;
    this.blockInUse = this.blocks.find(({ endSerial }) => serial < endSerial) as RowBlock;
    return this.blockInUse;
  }
}
