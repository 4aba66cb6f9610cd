// Wraps the rows of the main screen and its scrollback at another width.
import type { BufferState, Pen, Row } from "./xterm-internals.js";

const SPACE = 0x20;

/** The position of a cell, with its row counted from the top of the scrollback. */
export interface Position {
  row: number;
  x: number;
}

export interface Layout {
  rows: Row[];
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
 * Lays `oldRows` out at a width of `cols`. The cursor stays with its character, unless `isEditing`.
 *
 * `isEditing` means that a line editor, such as the shell's, is reading a line. After a resize it redraws that line,
 * first going up as many rows as it had drawn. So the cursor then stays that many rows below the start of its line.
 * On any other row, the redraw would leave a copy of the prompt behind, or erase earlier output.
 */
export function rewrap(
  buffer: BufferState,
  oldRows: Row[],
  cursor: Position,
  cols: number,
  isEditing: boolean,
): Layout {
  const writer = new RowWriter(buffer, cols);
  const newRowOf: number[] = [];
  const edited = isEditing ? rowsOfLine(oldRows, cursor.row) : undefined;
  let newCursor = cursor;
  for (const [y, row] of oldRows.entries()) {
    const isContinuation = wrapsInto(oldRows[y - 1], row);
    const isContinued = wrapsInto(row, oldRows[y + 1]);
    const length = Math.min(row.getTrimmedLength(), row.length);
    if (!isContinuation && !isContinued && length <= cols) {
      newRowOf[y] = writer.keep(row, length);
      if (y === cursor.row) newCursor = writer.positionAfter(cursor.x - length);
    } else {
      if (!isContinuation) writer.startRow(false);
      for (let x = 0; x < length; x++) {
        writer.copy(row, x);
        if (x === 0) newRowOf[y] = writer.rows.length - 1;
        if (y === cursor.row && x === cursor.x) newCursor = writer.positionAfter(-1);
      }
      if (y === cursor.row && cursor.x >= length) newCursor = writer.positionAfter(cursor.x - length);
    }
    if (y === edited?.last) {
      const start = newRowOf[edited.first] ?? 0;
      while (writer.rows.length <= start + edited.last - edited.first) writer.startRow(true);
      newCursor = { row: start + cursor.row - edited.first, x: Math.min(cursor.x, cols - 1) };
    }
  }
  return { rows: writer.rows, newRowOf, cursor: newCursor };
}

/** The first and last rows of the line that holds row `y`, with any blank ones that an earlier resize added. */
function rowsOfLine(rows: Row[], y: number): { first: number; last: number } {
  let first = y;
  while (first > 0 && rows[first]?.isWrapped) first--;
  let last = y;
  while (rows[last + 1]?.isWrapped) last++;
  return { first, last };
}

/** Whether the cell holds a character, or the right half of a wide one. */
function isFilled(row: Row, x: number): boolean {
  return row.hasContent(x) !== 0 || row.getWidth(x) === 0;
}

class RowWriter {
  readonly rows: Row[] = [];
  /** How many cells of the last row are used. */
  private used = 0;
  private readonly blank: Pen;
  private readonly cell: Pen;

  constructor(
    private readonly buffer: BufferState,
    private readonly cols: number,
  ) {
    this.blank = buffer.getNullCell();
    this.cell = Object.create(this.blank);
  }

  /** Adds a row that is a whole line and fits, as it is. Returns its index. */
  keep(row: Row, length: number): number {
    row.resize(this.cols, this.blank);
    if (length > 0) row.isWrapped = false;
    this.used = length;
    this.rows.push(row);
    return this.rows.length - 1;
  }

  startRow(isWrapped: boolean): void {
    this.rows.push(this.buffer.getBlankLine(undefined, isWrapped));
    this.used = 0;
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
    return { row: this.rows.length - 1, x };
  }

  private get lastRow(): Row {
    return this.rows[this.rows.length - 1] as Row;
  }

  /** A tab leaves empty cells. At either side of a wrap they become spaces, or the line would count as two. */
  private fillGap(): void {
    const x = this.used - 1;
    if (this.lastRow.hasContent(x) || (x > 0 && isFilled(this.lastRow, x))) return;
    this.lastRow.setCellFromCodepoint(x, SPACE, 1, this.lastRow.loadCell(x, this.cell));
  }
}
