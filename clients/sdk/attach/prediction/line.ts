// The cursor's row of the screen, and what a line editor would make of it after a key.
//
// Nothing here knows which row that is. So a guess survives when a program scrolls or redraws its prompt elsewhere.
import { isSamePen } from "#lib/terminal/painter.js";
import type { Pen } from "#lib/terminal/xterm-internals.js";

export interface Cell {
  /** Empty if nothing was printed there. */
  text: string;
  /** Two for a wide character, and zero for the cell that holds its right half. */
  width: number;
  pen: Pen;
  /** Set on a character that has been typed, and not echoed yet. */
  isGuess?: boolean;
}

export interface Row {
  cells: Cell[];
  /** The cursor's column. */
  caret: number;
  /** The program hides the cursor, and draws its own as an inverse cell. `cells` has that cell without the inverse. */
  hasDrawnCaret: boolean;
  /** Bracketed paste is on, as it is in most line editors. */
  isPasteModeOn: boolean;
}

/** A row, with what its echoes have shown about the text that is being edited there. */
export interface Line extends Row {
  /** The text reaches at least this far left. Before it there may be a prompt. */
  start: number;
  /** How many cells after the caret are text, which moves with an edit. A suggestion or a border is not. */
  tail: number;
  /** What typed text looks like. */
  pen: Pen;
}

export type Edit = { kind: "insert"; text: string; width: number } | { kind: "backspace" | "left" | "right" };

/** Terminals disagree on the width of emoji, marks and private characters, and some reorder right-to-left scripts. */
const PLAIN_CHARACTER =
  /^(?![\p{Extended_Pictographic}\p{RI}\p{Emoji_Modifier}\u0590-\u08ff\u1100-\u11ff\ufffd])[\p{L}\p{N}\p{P}\p{S}\p{Zs}]$/u;
const BORDER = /[\u2500-\u259f]/;

/** Whether `text` is one character that takes the same cells in every terminal. */
export function isPlainCharacter(text: string): boolean {
  return PLAIN_CHARACTER.test(text);
}

/** Whether the two have the same caret, and the same text before it. Programs put all sorts of hints after it. */
export function matches(expected: Row, actual: Row): boolean {
  if (expected.caret !== actual.caret) return false;
  return expected.cells.slice(0, expected.caret).every((cell, x) => isSameText(cell, actual.cells[x]));
}

export function isSameText(a: Cell | undefined, b: Cell | undefined): boolean {
  return (a?.text || " ") === (b?.text || " ");
}

function isBlank({ text }: Cell): boolean {
  return text.trim() === "";
}

/** How many cells from column `from` of `before` have moved to column `to` of `after`, without any blanks at the end. */
export function countMoved(before: Row, from: number, after: Row, to: number): number {
  let count = 0;
  for (const [at, cell] of after.cells.slice(to).entries()) {
    if (!isSameText(cell, before.cells[from + at])) break;
    if (!isBlank(cell) || cell.width === 0) count = at + 1;
  }
  return count;
}

/** Undefined if the result cannot be guessed, as at either end of the text or at the end of the row. */
export function applyEdit(line: Line, edit: Edit): Line | undefined {
  const { cells, caret, tail } = line;
  if (edit.kind === "insert") {
    const { text, width } = edit;
    const end = endOfRoom(line);
    if (caret + width > end) return undefined;
    const typed: Cell[] = [{ text, width, pen: line.pen, isGuess: true }];
    if (width === 2) typed.push({ text: "", width: 0, pen: line.pen });
    const moved = cells.slice(caret, Math.min(caret + tail, end - width));
    return {
      ...line,
      cells: overwrite(withoutHint(line, text), caret, [...typed, ...moved]),
      caret: caret + width,
      tail: moved.length,
    };
  }
  if (edit.kind === "right") {
    const width = cells[caret]?.width ?? 1;
    return tail < width || caret + width >= cells.length
      ? undefined
      : { ...line, caret: caret + width, tail: tail - width };
  }
  const width = cells[caret - 1]?.width === 0 ? 2 : 1;
  const to = caret - width;
  const previous = cells[to];
  // A prompt nearly always ends in a blank, or is a single character. Deleting vim's colon leads to its normal mode.
  if (!previous || (to < line.start && (to === 0 || isBlank(previous)))) return undefined;
  const start = Math.min(line.start, to);
  if (edit.kind === "left") return { ...line, caret: to, start, tail: tail + width };
  const moved = cells.slice(caret, Math.min(caret + tail, endOfRoom(line)));
  const blanks = Array.from({ length: width }, () => blankLike(previous));
  return { ...line, cells: overwrite(cells, to, [...moved, ...blanks]), caret: to, start };
}

/**
 * A placeholder or a suggestion starts at the caret, in a style of its own. It goes when something else is typed. Two
 * blanks in a row end it.
 */
function withoutHint(line: Line, typed: string): Cell[] {
  const { cells, caret, tail, pen } = line;
  const first = cells[caret];
  if (tail > 0 || !first || isBlank(first) || first.text === typed || isSamePen(first.pen, pen)) return cells;
  const rest = cells.slice(caret, endOfRoom(line));
  const gap = rest.findIndex((cell, at) => cell.width > 0 && isBlank(cell) && isSameText(cell, rest[at + 1]));
  return overwrite(cells, caret, rest.slice(0, gap < 0 ? undefined : gap).map(blankLike));
}

/** Text ends before the last column, where printing would wrap, and before the border of a box. */
function endOfRoom({ cells, caret, tail }: Line): number {
  const border = cells.findIndex((cell, x) => x >= caret + tail && BORDER.test(cell.text));
  return border < 0 ? cells.length - 1 : border;
}

/** Like a terminal, it blanks a wide character that has lost one of its halves. */
function overwrite(cells: Cell[], from: number, written: Cell[]): Cell[] {
  const result = cells.toSpliced(from, written.length, ...written);
  const end = from + written.length;
  const [last, next] = result.slice(end - 1, end + 1);
  if (last?.width === 2) result[end - 1] = blankLike(last);
  if (next?.width === 0) result[end] = blankLike(next);
  return result;
}

function blankLike({ pen }: Cell): Cell {
  return { text: "", width: 1, pen };
}
