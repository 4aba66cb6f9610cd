// Makes an xterm.js keep its scrollback in packed form.
//
// Nothing that a program prints can change a row of the scrollback. So each row is packed as it scrolls off, and its
// object becomes the new row at the bottom. Its place in xterm's list stays empty, and reading that place unpacks it.
import type { Steps } from "#lib/terminal/steps.js";
import type { Pen, Row, XtermCore } from "#lib/terminal/xterm-internals.js";
import { type MainRows, resizeBuffers } from "#lib/terminal/xterm-resize.js";
import { PackedRows } from "./packed-rows.js";

export class PackedScrollback {
  /** The first rows of the main screen's list. */
  private packed: PackedRows;
  /** The object of the row that was packed last. */
  private spareRow: Row | undefined;
  /** What the last new row was filled with. */
  private filler: { row: Row; fg: number; bg: number } | undefined;

  /** From now on the terminal must be resized through `resize`. */
  constructor(private readonly core: XtermCore) {
    const { buffers, _bufferService: service } = core;
    this.packed = this.createRows();
    this.takeOverList();

    const reset = buffers.reset.bind(buffers);
    buffers.reset = () => {
      reset();
      this.replaceRows(this.createRows());
      this.takeOverList();
    };
    const scroll = service.scroll.bind(service);
    service.scroll = (pen, isWrapped = false) => {
      const addsToScrollback = buffers.active === buffers.normal && buffers.normal.scrollTop === 0;
      if (addsToScrollback) this.scroll(pen, isWrapped);
      else scroll(pen, isWrapped);
    };
    buffers.resize = () => {};
  }

  *resize(cols: number, rows: number): Steps {
    const { core } = this;
    if (cols === core.cols && rows === core.rows) return;
    core.resize(cols, rows);
    yield* resizeBuffers(core, this.createMainRows());
  }

  /** Gives the rows' memory back, which leaves the terminal unusable until they are replaced. */
  release(): void {
    this.packed.dropFirst(this.packed.length);
  }

  private takeOverList(): void {
    const { lines } = this.core.buffers.normal;
    const get = lines.get.bind(lines);
    lines.get = (y) => (y < this.packed.length ? this.packed.get(y) : get(y));
    lines.onTrim((count) => this.packed.dropFirst(count));
  }

  /** Moves the scroll region, which starts at the top, up by a row. */
  private scroll(pen: Pen, isWrapped: boolean): void {
    const buffer = this.core.buffers.normal;
    const { lines } = buffer;
    const below = buffer.ybase + buffer.scrollBottom + 1;
    if (lines.length < lines.maxLength) buffer.ybase++;
    buffer.ydisp = buffer.ybase;
    const row = this.newRow(pen);
    row.isWrapped = isWrapped;
    if (below === lines.length) lines.push(row);
    else lines.splice(below, 0, row);

    // The row that has just left waits for the next scroll, since xterm.js may still blank the end of a row that wraps.
    const y = this.packed.length;
    if (y >= buffer.ybase - 1) return;
    this.spareRow = lines.get(y) as Row;
    this.packed.push(this.spareRow);
    lines.set(y, undefined);
  }

  private newRow(pen: Pen): Row {
    const { fg, bg } = pen;
    if (this.filler?.fg !== fg || this.filler.bg !== bg) {
      this.filler = { row: this.core.buffers.normal.getBlankLine(pen, false), fg, bg };
    }
    const row = this.spareRow;
    this.spareRow = undefined;
    row?.copyFrom(this.filler.row);
    return row ?? this.filler.row.clone();
  }

  private createRows(): PackedRows {
    const { normal } = this.core.buffers;
    return new PackedRows(normal.getBlankLine(undefined, false), normal.getNullCell());
  }

  private replaceRows(rows: PackedRows): void {
    this.release();
    this.packed = rows;
    this.spareRow = undefined;
    this.filler = undefined;
  }

  /** Packs the rows of a resize as they come, so that they are never all unpacked at once. */
  private createMainRows(): MainRows {
    const { normal } = this.core.buffers;
    const rows = this.createRows();
    const blank = normal.getBlankLine(undefined, false);
    const reused = blank.clone();
    return {
      get length() {
        return rows.length;
      },
      get: (y) => rows.get(y),
      blankRow() {
        reused.copyFrom(blank);
        return reused;
      },
      push: (row) => rows.push(row),
      putBack: (from, to) => {
        const top = to - this.core.rows;
        normal.lines.length = top - from;
        for (let y = top; y < to; y++) normal.lines.push((rows.get(y) ?? blank).clone());
        rows.truncate(top);
        rows.dropFirst(from);
        this.replaceRows(rows);
      },
    };
  }
}
