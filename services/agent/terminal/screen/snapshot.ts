// Redraws what an emulator holds, for a terminal that is blank and in its default modes.

import { Painter } from "../../../../lib/terminal/painter.js";
import { wrapsInto } from "../../../../lib/terminal/rewrap.js";
import { type BufferState, coreOf, type Pen } from "../../../../lib/terminal/xterm-internals.js";
import { KIB, MIB } from "../../../../proto/limits.js";
import type { Emulator } from "./screen.js";

type Lines = Emulator["buffer"]["active"];
type Cell = ReturnType<Lines["getNullCell"]> & Pen;

/** In UTF-16 units. Scrollback that would make a snapshot longer is left out, oldest first. */
const MAX_SCROLLBACK_LENGTH = 4 * MIB;
const MAX_PEEK_BYTES = 512 * KIB;
const WIDE_SPACE = "\u3000";
const CSI = "\x1b[";

/** The scrollback, both screens, the cursors, the scroll region and the pen. `TerminalModes` has the rest. */
export function drawScreens(emulator: Emulator, scrollback: number): string {
  const { buffers } = coreOf(emulator);
  const { normal, active } = emulator.buffer;
  const painter = new Painter(emulator);
  const lastRow = emulator.rows - 1;
  let out = drawTabStops(buffers.active, emulator.cols) + drawLines(emulator, normal, scrollback);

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
    out += drawLines(emulator, active, 0);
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
  const isSimpleMove = originMode && x < emulator.cols;
  out += isSimpleMove ? (x > 0 ? `${CSI}${x}C` : "") : painter.column(active.getLine(ybase + y), x);
  return out + painter.currentPen();
}

/** The screen and some scrollback as plain text. */
export function readText(emulator: Emulator, scrollback: number): string {
  const { normal, active } = emulator.buffer;
  const rows = (lines: Lines, from: number, to: number): string[] =>
    Array.from(
      { length: to - from },
      (_, index) =>
        lines
          .getLine(from + index)
          ?.translateToString(true)
          .trimEnd() ?? "",
    );
  const all = [
    ...rows(normal, Math.max(0, normal.baseY - scrollback), normal.baseY),
    ...rows(active, active.baseY, active.baseY + emulator.rows),
  ];
  while (all.at(-1) === "") all.pop();
  let bytes = 0;
  const overflow = all.findLastIndex((line) => {
    bytes += Buffer.byteLength(line) + 1;
    return bytes > MAX_PEEK_BYTES;
  });
  return all
    .slice(overflow + 1)
    .map((line) => `${line}\n`)
    .join("");
}

/** Draws from the top of the screen, and leaves the cursor on the last row, with the default pen. */
function drawLines(emulator: Emulator, lines: Lines, scrollback: number): string {
  const painter = new Painter(emulator);
  const last = lines.baseY + emulator.rows - 1;
  const rows = coreOf(emulator).buffers[lines.type === "normal" ? "normal" : "alt"].lines;
  // Such a row is left to the terminal's own wrapping, so that it still reflows and copies as one line.
  const isContinuation = (y: number): boolean => y > 0 && wrapsInto(rows.get(y - 1), rows.get(y));
  const newestFirst: string[] = [];
  let length = 0;
  for (let y = last; y >= Math.max(0, lines.baseY - scrollback); y--) {
    if (y < lines.baseY && length > MAX_SCROLLBACK_LENGTH) break;
    const line = lines.getLine(y);
    // Each row ends in the default pen, so that rows can be drawn in any order and scrolling tints nothing.
    const cells = line ? painter.cells(line) + painter.pen() : "";
    const start = isContinuation(y) ? wrapUntinted(emulator, lines, y) : "";
    const text = start + cells + (y === last || isContinuation(y + 1) ? "" : "\r\n");
    newestFirst.push(text);
    length += text.length;
  }
  return newestFirst.reverse().join("");
}

/**
 * A row that the terminal wraps onto by itself gets the background of its first character, and so does a last column
 * that a wide character did not fit in. Where that would be wrong, a blank makes the wrap, and is then erased.
 */
function wrapUntinted(emulator: Emulator, lines: Lines, y: number): string {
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
