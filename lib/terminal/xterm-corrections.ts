// Makes xterm.js do what other terminals do, where it differs. Otherwise a redraw would not show what a viewer that
// stayed attached shows.
import type { BufferState, XtermCore } from "./xterm-internals.js";
import { correctResizing } from "./xterm-resize.js";

const RGB_COLOUR = 2;
const COLUMN_MODE = 3;

export function correctXterm(core: XtermCore): void {
  correctResizing(core);
  keepRowsThatScrollUp(core);
  acceptShortColonColours(core);
  shareSettingsBetweenScreens(core);
  clearOnColumnMode(core);
  drawPlainAlignmentPattern(core);
  saveCursorByScreenRow(core);
  keepRowInOriginMode(core);
  eraseAboveSafely(core);
}

/** `CSI n S` moves rows into the scrollback, as line feeds do. xterm.js discards them. */
function keepRowsThatScrollUp(core: XtermCore): void {
  core.registerCsiHandler({ final: "S" }, ({ params }) => {
    const { scrollTop, scrollBottom } = core.buffers.active;
    core._inputHandler._restrictCursor();
    scrollUp(core, Math.min(params[0] || 1, scrollBottom - scrollTop + 1));
    return true;
  });
}

/** `38:2:R:G:B` leaves out the colour space. xterm.js would read R as the colour space. */
function acceptShortColonColours({ _inputHandler: handler }: XtermCore): void {
  const extractColour = handler._extractColor.bind(handler);
  handler._extractColor = (parameters, index, pen) => {
    const parts = parameters.getSubParams(index);
    if (parts?.length !== 4 || parts[0] !== RGB_COLOUR) return extractColour(parameters, index, pen);
    const withSemicolons = parameters.clone();
    withSemicolons.reset();
    for (const value of [parameters.params[index] ?? 0, ...parts]) withSemicolons.addParam(value);
    extractColour(withSemicolons, 0, pen);
    return 0;
  };
}

/** A terminal has one scroll region and one set of tab stops. xterm.js has them for each screen. */
function shareSettingsBetweenScreens({ buffers }: XtermCore): void {
  for (const method of ["activateAltBuffer", "activateNormalBuffer"] as const) {
    const activate = buffers[method].bind(buffers);
    buffers[method] = (...args: Parameters<typeof activate>) => {
      const { scrollTop, scrollBottom, tabs } = buffers.active;
      activate(...args);
      Object.assign(buffers.active, { scrollTop, scrollBottom, tabs });
    };
  }
}

/**
 * Choosing 80 or 132 columns clears the screen, even where the width stays. Some terminals ignore the sequence, and
 * `tput init` sends it, so the text goes to the scrollback and is not lost.
 */
function clearOnColumnMode(core: XtermCore): void {
  for (const final of "hl") {
    core.registerCsiHandler({ prefix: "?", final }, ({ params, length }) => {
      if (!params.subarray(0, length).includes(COLUMN_MODE)) return false;
      const buffer = core.buffers.active;
      resetScrollRegion(buffer, core.rows);
      let usedRows = core.rows;
      while (usedRows > 0 && buffer.lines.get(buffer.ybase + usedRows - 1)?.getTrimmedLength() === 0) usedRows--;
      scrollUp(core, usedRows);
      for (let y = 0; y < core.rows; y++) core._inputHandler._resetBufferLine(y, false);
      buffer.x = 0;
      buffer.y = 0;
      return false;
    });
  }
}

/** `ESC # 8` fills the screen in the default colours, and resets the scroll region. */
function drawPlainAlignmentPattern(core: XtermCore): void {
  const handler = core._inputHandler;
  const drawPattern = handler.screenAlignmentPattern.bind(handler);
  handler.screenAlignmentPattern = () => {
    const buffer = core.buffers.active;
    const pen = handler._curAttrData;
    resetScrollRegion(buffer, core.rows);
    handler._curAttrData = buffer.getNullCell();
    drawPattern();
    handler._curAttrData = pen;
    return true;
  };
}

/** A saved cursor stays on its row of the screen. In xterm.js it scrolls away with the text. */
function saveCursorByScreenRow({ _inputHandler: handler, buffers }: XtermCore): void {
  for (const method of ["saveCursor", "restoreCursor", "softReset"] as const) {
    const original = handler[method].bind(handler);
    handler[method] = () => {
      // xterm.js counts from the top of the scrollback.
      const buffer = buffers.active;
      buffer.savedY += buffer.ybase;
      original();
      buffer.savedY -= buffer.ybase;
      return true;
    };
  }
}

/** In origin mode, xterm.js adds the top of the scroll region to the row again at each move that keeps the row. */
function keepRowInOriginMode(core: XtermCore): void {
  const { _inputHandler: handler, buffers } = core;
  handler._moveCursor = (columns, rows) => {
    handler._restrictCursor();
    buffers.active.x += columns;
    buffers.active.y += rows;
    handler._restrictCursor();
  };
  for (const final of "G`") {
    core.registerCsiHandler({ final }, ({ params }) => {
      buffers.active.x = (params[0] || 1) - 1;
      handler._restrictCursor();
      return true;
    });
  }
}

/** From the last column, xterm.js's `CSI 1 J` unwraps the wrong row, and on the last row it throws. */
function eraseAboveSafely(core: XtermCore): void {
  const handler = core._inputHandler;
  const erase = handler.eraseInDisplay.bind(handler);
  handler.eraseInDisplay = (parameters, respectProtection = false) => {
    if (parameters.params[0] !== 1) return erase(parameters, respectProtection);
    handler._restrictCursor();
    const { x, y } = core.buffers.active;
    for (let above = 0; above < y; above++) handler._resetBufferLine(above, respectProtection);
    handler._eraseInBufferLine(y, 0, x + 1, true, respectProtection);
    handler._dirtyRowTracker.markAllDirty();
    return true;
  };
}

function scrollUp({ _bufferService: screen, _inputHandler: handler }: XtermCore, rows: number): void {
  for (let row = 0; row < rows; row++) screen.scroll(handler._eraseAttrData());
  handler._dirtyRowTracker.markAllDirty();
}

function resetScrollRegion(buffer: BufferState, rows: number): void {
  buffer.scrollTop = 0;
  buffer.scrollBottom = rows - 1;
}
