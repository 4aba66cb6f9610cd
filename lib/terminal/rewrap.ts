// Wraps the rows of the main screen and its scrollback at another width.
import type { Steps } from "./steps.js";
import type { BufferState, Pen, Row } from "./xterm-internals.js";

const SPACE = 0x20;

/** The position of a cell, with its row counted from the top of the scrollback. */
export interface Position {
  row: number;
  x: number;
}

/** Rows to read. One that has been read may be overwritten by reading another that is more than three away. */
export interface RowList {
  readonly length: number;
  get(y: number): Row | undefined;
}

/** Collects the rows of a new layout. */
export interface NewRows extends RowList {
  /** A row of the new width. It must be added before the next one is asked for. */
  blankRow(): Row;
  /** Adds a finished row. */
  push(row: Row): void;
}

export interface Layout {
  /** For each old row, the new row that holds its first cell. */
  newRowOf: number[];
  cursor: Position;
}

/** Whether the text of `above` runs on into `row`, so that the two are parts of one line. */
export function wrapsInto(above: Row | undefined, row: Row | undefined): boolean {
  if (!above || !row?.isWrapped || !row.hasContent(0)) return false;
  // A wide character leaves the last column empty when it does not fit there.
  return isFilled(above, above.length - 1) || (row.getWidth(0) === 2 && isFilled(above, above.length - 2));
}

/**
 * Lays the rows of `buffer` out in `newRows`, at a width of `cols`.
 * The cursor stays with its character, unless `isEditing`.
 *
 * `isEditing` means that a line editor, such as the shell's, is reading a line. After a resize it redraws that line,
 * first going up as many rows as it had drawn. So the cursor then stays that many rows below the start of its line.
 * On any other row, the redraw would leave a copy of the prompt behind, or erase earlier output.
 */
export function* rewrap(buffer: BufferState, newRows: NewRows, cols: number, isEditing: boolean): Steps<Layout> {
  const oldRows: RowList = buffer.lines;
  const cursor = cursorOf(buffer);
  const writer = new RowWriter(newRows, cols, buffer.getNullCell());
  const newRowOf: number[] = [];
  const edited = isEditing ? rowsOfLine(oldRows, cursor.row) : undefined;
  let newCursor = cursor;
  for (let y = 0; y < oldRows.length; y++) {
    const row = oldRows.get(y) as Row;
    const isContinuation = y > 0 && wrapsInto(oldRows.get(y - 1), row);
    const isContinued = y + 1 < oldRows.length && wrapsInto(row, oldRows.get(y + 1));
    const length = Math.min(row.getTrimmedLength(), row.length);
    if (!isContinuation && !isContinued && length <= cols) {
      newRowOf[y] = writer.keep(row, length);
      if (y === cursor.row) newCursor = writer.positionAfter(cursor.x - length);
    } else {
      if (!isContinuation) writer.startRow(false);
      for (let x = 0; x < length; x++) {
        writer.copy(row, x);
        if (x === 0) newRowOf[y] = writer.lastY;
        if (y === cursor.row && x === cursor.x) newCursor = writer.positionAfter(-1);
      }
      if (y === cursor.row && cursor.x >= length) newCursor = writer.positionAfter(cursor.x - length);
    }
    if (y === edited?.last) {
      const start = newRowOf[edited.first] ?? 0;
      while (writer.lastY < start + edited.last - edited.first) writer.startRow(true);
      newCursor = { row: start + cursor.row - edited.first, x: Math.min(cursor.x, cols - 1) };
    }
    yield;
  }
  writer.finishRow();
  return { newRowOf, cursor: newCursor };
}

export function cursorOf({ ybase, y, x }: BufferState): Position {
  return { row: ybase + y, x };
}

/** The first and last rows of the line that holds row `y`, with any blank ones that an earlier resize added. */
function rowsOfLine(rows: RowList, y: number): { first: number; last: number } {
  let first = y;
  while (first > 0 && rows.get(first)?.isWrapped) first--;
  let last = y;
  while (last + 1 < rows.length && rows.get(last + 1)?.isWrapped) last++;
  return { first, last };
}

/** Whether the cell holds a character, or the right half of a wide one. */
function isFilled(row: Row, x: number): boolean {
  return row.hasContent(x) !== 0 || row.getWidth(x) === 0;
}

class RowWriter {
  /** The index of the last row. */
  lastY = -1;
  /** The last row. It is added to `rows` only when nothing more can change it. */
  private unfinished: Row | undefined;
  /** How many cells of the last row are used. */
  private used = 0;
  private readonly cell: Pen;

  constructor(
    private readonly rows: NewRows,
    private readonly cols: number,
    private readonly blank: Pen,
  ) {
    this.cell = Object.create(blank);
  }

  /** Adds a row that is a whole line and fits, as it is. Returns its index. */
  keep(row: Row, length: number): number {
    this.finishRow();
    row.resize(this.cols, this.blank);
    if (length > 0) row.isWrapped = false;
    this.used = length;
    this.unfinished = row;
    this.lastY++;
    return this.lastY;
  }

  startRow(isWrapped: boolean): void {
    this.finishRow();
    this.unfinished = this.rows.blankRow();
    this.unfinished.isWrapped = isWrapped;
    this.lastY++;
    this.used = 0;
  }

  finishRow(): void {
    if (this.unfinished) this.rows.push(this.unfinished);
    this.unfinished = undefined;
  }

  /** Appends one cell to the last line. */
  copy(source: Row, x: number): void {
    const isFull = this.used + Math.max(1, source.getWidth(x)) > this.cols;
    if (isFull) {
      this.fillGap();
      this.startRow(true);
    }
    this.lastRow.setCell(this.used, source.loadCell(x, this.cell));
    this.used++;
    if (isFull) this.fillGap();
  }

  /** The position `distance` cells after the end of what has been added, or the nearest one in the same row. */
  positionAfter(distance: number): Position {
    const x = distance === 0 ? this.used : Math.min(this.used + distance, this.cols - 1);
    return { row: this.lastY, x };
  }

  private get lastRow(): Row {
    return this.unfinished as Row;
  }

  /** A tab leaves empty cells. At either side of a wrap they become spaces, or the line would count as two. */
  private fillGap(): void {
    const x = this.used - 1;
    if (this.lastRow.hasContent(x) || (x > 0 && isFilled(this.lastRow, x))) return;
    this.lastRow.setCellFromCodepoint(x, SPACE, 1, this.lastRow.loadCell(x, this.cell));
  }
}
