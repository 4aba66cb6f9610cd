// Resizes an xterm.js without losing text from the main screen.
//
// Left to itself it cuts the cursor's line short, drops rows below the cursor, mixes up combining marks, and with a
// full scrollback can overwrite the last rows. It also leaves the alternate screen's rows too long.
import { cursorOf, type Layout, type NewRows, rewrap } from "./rewrap.js";
import { finish, type Steps } from "./steps.js";
import type { BufferState, Buffers, Row, XtermCore } from "./xterm-internals.js";

/** Holds the main screen's rows during a resize. */
export interface MainRows extends NewRows {
  /** Fills the empty buffer with the rows from `from` up to `to`, and with blank ones where they end sooner. */
  putBack(from: number, to: number): void;
}

export function correctResizing(core: XtermCore): void {
  core.buffers.resize = () => finish(resizeBuffers(core, plainRows(core.buffers.normal)));
}

/** Brings both screens to the size that `core` has been given. Nothing else may use the terminal until it is done. */
export function* resizeBuffers(core: XtermCore, mainRows: MainRows): Steps {
  const { buffers, cols, rows } = core;
  const { normal, alt, active } = buffers;
  // Line editors have bracketed paste on while they read a line, and turn it off to run a command.
  const isEditing = active === normal && core.coreService.decPrivateModes.bracketedPasteMode;
  const isSameWidth = normal.lines.get(0)?.length === cols;
  const layout = yield* isSameWidth ? keepLayout(normal, mainRows) : rewrap(normal, mainRows, cols, isEditing);
  const alternateRows = rowsOf(alt);

  // xterm.js's own method resizes the buffers while they are empty, so that it cannot damage the rows.
  normal.lines.length = 0;
  alt.lines.length = 0;
  (Object.getPrototypeOf(buffers) as Buffers).resize.call(buffers, cols, rows);
  normal.lines.maxLength = core.options.scrollback + rows;
  alt.lines.maxLength = rows;

  layOutMain(normal, mainRows, layout, rows);
  if (active === alt) layOutAlternate(alt, alternateRows, cols, rows);
}

/**
 * Returns a function that undoes all later resizes exactly, which resizing back would not. Nothing may be written to
 * the terminal in between.
 */
export function rememberLayout(core: XtermCore): () => void {
  const { cols, rows } = core;
  const remembered = [core.buffers.normal, core.buffers.alt].map((buffer) => {
    const { x, y, ybase, savedX, savedY, scrollTop, scrollBottom, tabs } = buffer;
    return {
      buffer,
      fields: { x, y, ybase, savedX, savedY, scrollTop, scrollBottom, tabs: { ...tabs } },
      lines: rowsOf(buffer).map((row) => row.clone()),
    };
  });
  return () => {
    core.resize(cols, rows);
    for (const { buffer, fields, lines } of remembered) {
      const ydisp = Math.max(0, fields.ybase - (buffer.ybase - buffer.ydisp));
      buffer.lines.length = 0;
      putRows(buffer, lines, lines.length);
      Object.assign(buffer, fields, { ydisp });
    }
  };
}

function rowsOf({ lines }: BufferState): Row[] {
  return Array.from({ length: lines.length }, (_, index) => lines.get(index) as Row);
}

/** Keeps the rows in the form that xterm.js has them in. */
function plainRows(buffer: BufferState): MainRows {
  const rows: Row[] = [];
  return {
    get length() {
      return rows.length;
    },
    get: (y) => rows[y],
    blankRow: () => buffer.getBlankLine(undefined, false),
    push: (row) => rows.push(row),
    putBack: (from, to) => putRows(buffer, rows.slice(from, to), to - from),
  };
}

function* keepLayout(buffer: BufferState, newRows: NewRows): Steps<Layout> {
  const newRowOf: number[] = [];
  for (let y = 0; y < buffer.lines.length; y++) {
    newRows.push(buffer.lines.get(y) as Row);
    newRowOf.push(y);
    yield;
  }
  return { newRowOf, cursor: cursorOf(buffer) };
}

/** Text that no longer fits on the screen moves up into the scrollback, even if the cursor cannot follow it. */
function layOutMain(buffer: BufferState, rows: MainRows, { newRowOf, cursor }: Layout, height: number): void {
  let used = rows.length;
  while (used > cursor.row + 1 && rows.get(used - 1)?.getTrimmedLength() === 0) used--;
  // A screen that was full stays full. Any other keeps its first row, so that what was cleared does not return.
  const firstRow = used === rows.length ? 0 : (newRowOf[buffer.ybase] ?? 0);
  const top = Math.max(firstRow, used - height);
  const dropped = Math.max(0, top + height - buffer.lines.maxLength);
  const firstInView = buffer.ydisp < buffer.ybase ? Math.min(top, newRowOf[buffer.ydisp] ?? 0) : top;
  // The cursor that was saved on the way to the alternate screen must come back to the same text.
  const isCursorSaved = buffer.savedX === buffer.x && buffer.savedY === buffer.y;

  rows.putBack(dropped, top + height);
  buffer.scrollTop = 0;
  moveMarkers(buffer, (row) => (newRowOf[row] ?? -1) - dropped);
  buffer.ybase = top - dropped;
  buffer.ydisp = Math.max(0, firstInView - dropped);
  buffer.x = cursor.x;
  buffer.y = Math.max(0, cursor.row - top);
  if (isCursorSaved) {
    buffer.savedX = buffer.x;
    buffer.savedY = buffer.y;
  }
}

/** A full-screen program redraws after a resize, so its rows are only cut to size. The cursor's row is always kept. */
function layOutAlternate(buffer: BufferState, rows: Row[], cols: number, height: number): void {
  const dropped = Math.max(0, buffer.y + 1 - height);
  const kept = rows.slice(dropped, dropped + height);
  if (kept[0]?.length !== cols) buffer.x = Math.min(buffer.x, cols - 1);
  for (const row of kept) {
    row.resize(cols, buffer.getNullCell());
    if (row.getWidth(cols - 1) === 2) row.setCell(cols - 1, buffer.getNullCell());
  }
  putRows(buffer, kept, height);
  moveMarkers(buffer, (row) => row - dropped);
  buffer.y -= dropped;
}

/** Fills an empty buffer with `rows` and then blank ones, `count` in all. It also resets the scroll region's top. */
function putRows(buffer: BufferState, rows: Row[], count: number): void {
  for (let y = 0; y < count; y++) buffer.lines.push(rows[y] ?? buffer.getBlankLine(undefined, false));
  buffer.scrollTop = 0;
}

function moveMarkers(buffer: BufferState, newRowOf: (row: number) => number): void {
  // Disposing of a marker takes it out of the list.
  for (const marker of [...buffer.markers]) {
    marker.line = newRowOf(marker.line);
    if (marker.line < 0 || marker.line >= buffer.lines.length) marker.dispose();
  }
}
