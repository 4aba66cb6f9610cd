// Redraws what an emulator holds, for a terminal that is blank and in its default modes.

import { Painter } from "#lib/terminal/painter.js";
import { wrapsInto } from "#lib/terminal/rewrap.js";
import type { Steps } from "#lib/terminal/steps.js";
import { type BufferState, coreOf, type Pen } from "#lib/terminal/xterm-internals.js";
import { MIB } from "#proto/limits.js";
import { BackwardText } from "./backward-text.js";
import type { Emulator } from "./screen.js";

type Lines = Emulator["buffer"]["active"];
type Cell = ReturnType<Lines["getNullCell"]> & Pen;

/** In UTF-16 units. Scrollback that would make a snapshot longer is left out, oldest first. */
const MAX_SCROLLBACK_LENGTH = 4 * MIB;
const WIDE_SPACE = "\u3000";
const CSI = "\x1b[";

/**
 * Draws the scrollback, both screens, the cursors, the scroll region and the pen (the current colours and styles).
 * `TerminalModes` restores the rest.
 */
export function* drawScreens(emulator: Emulator, scrollback: number): Steps<Buffer> {
  const { buffers } = coreOf(emulator);
  const { normal, active } = emulator.buffer;
  const painter = new Painter(emulator);
  const lastRow = emulator.rows - 1;
  const tabStops = drawTabStops(buffers.active, emulator.cols);
  const mainScreen = yield* drawLines(emulator, normal, scrollback);
  let out = "";

  // Moves are relative, so that they also suit a viewer with more rows than the terminal has.
  let row = lastRow;
  const moveTo = (y: number): string => {
    const distance = y - row;
    row = y;
    return distance === 0 ? "" : `${CSI}${Math.abs(distance)}${distance < 0 ? "A" : "B"}`;
  };
  if (active.type === "alternate") {
    const { x, y, savedCurAttrData } = buffers.normal;
    out += `${moveTo(y)}${CSI}${x + 1}G${painter.pen(savedCurAttrData)}${CSI}?1049h${painter.pen()}${CSI}H${CSI}2J`;
    out += Buffer.concat(yield* drawLines(emulator, active, 0)).toString();
    row = lastRow;
  }

  const { x, y, ybase, savedX, savedY, savedCurAttrData, scrollTop, scrollBottom } = buffers.active;
  if (savedX > 0 || savedY > 0 || savedCurAttrData.fg !== 0 || savedCurAttrData.bg !== 0) {
    out += `${moveTo(Math.min(lastRow, savedY))}${CSI}${savedX + 1}G${painter.pen(savedCurAttrData)}\x1b7`;
  }
  const { originMode } = emulator.modes;
  if (scrollTop > 0 || scrollBottom < lastRow || originMode) {
    out += `${CSI}${scrollTop + 1};${scrollBottom + 1}r${originMode ? `${CSI}?6h` : ""}`;
    out += `${CSI}${y + 1 - (originMode ? scrollTop : 0)}H`;
  } else {
    out += moveTo(y);
  }
  // In origin mode some terminals add the region's top to the row again at each absolute move within a line.
  if (originMode && x < emulator.cols) {
    if (x > 0) out += `${CSI}${x}C`;
  } else {
    out += painter.column(active.getLine(ybase + y), x);
  }
  return Buffer.concat([Buffer.from(tabStops), ...mainScreen, Buffer.from(out + painter.currentPen())]);
}

/** Draws from the top of the screen, and leaves the cursor on the last row, with the default pen. */
function* drawLines(emulator: Emulator, lines: Lines, scrollback: number): Steps<Buffer[]> {
  const painter = new Painter(emulator);
  const last = lines.baseY + emulator.rows - 1;
  const rows = coreOf(emulator).buffers[lines.type === "normal" ? "normal" : "alt"].lines;
  // A row that continues the one above is left to the terminal's own wrapping, so that the two still reflow and copy as
  // one line.
  const isContinuation = (y: number): boolean => y > 0 && wrapsInto(rows.get(y - 1), rows.get(y));
  const text = new BackwardText();
  for (let y = last; y >= Math.max(0, lines.baseY - scrollback); y--) {
    if (y < lines.baseY && text.length > MAX_SCROLLBACK_LENGTH) break;
    const line = lines.getLine(y);
    // Each row ends in the default pen, so that rows can be drawn in any order and scrolling colours no new row.
    const cells = line ? painter.cells(line) + painter.pen() : "";
    const start = isContinuation(y) ? wrapWithoutBackground(emulator, lines, y) : "";
    text.prepend(start + cells + (y === last || isContinuation(y + 1) ? "" : "\r\n"));
    yield;
  }
  return text.parts();
}

/**
 * A row that the terminal wraps onto by itself gets the background of its first character, and so does a last column
 * that a wide character did not fit in. Where that would be wrong, this causes the wrap with a blank, and erases it.
 */
function wrapWithoutBackground(emulator: Emulator, lines: Lines, y: number): string {
  const above = lines.getLine(y - 1)?.getCell(emulator.cols - 1) as Cell;
  const isLeftEmpty = above.getChars() === "" && above.getWidth() === 1;
  if (lines.getLine(y)?.getCell(0)?.isBgDefault() && (!isLeftEmpty || above.isBgDefault())) return "";
  const painter = new Painter(emulator);
  const blank = isLeftEmpty ? `${painter.pen(above)}${WIDE_SPACE}${painter.pen()}` : " ";
  return `${blank}\r${CSI}${emulator.cols}X`;
}

function drawTabStops({ tabs }: BufferState, cols: number): string {
  const columns = Array.from({ length: cols - 1 }, (_, index) => index + 1);
  if (columns.every((x) => Boolean(tabs[x]) === (x % 8 === 0))) return "";
  const stops = columns.filter((x) => tabs[x]).map((x) => `${CSI}${x + 1}G\x1bH`);
  return `${CSI}3g${stops.join("")}\r`;
}
