// Turns the cursor's row from one picture into another, which is how a guess is both drawn and taken away.
//
// Every move is relative and stays within the row. So it does not matter where on the user's screen the row is, nothing
// scrolls, and the saved cursor stays the program's.
import { INVERSE, isSamePen, type Painter, UNDERLINE } from "#lib/terminal/painter.js";
import { type Cell, isPlainCharacter, type Row } from "./line.js";

/** A row as it is to be seen. */
export interface Picture {
  cells: Cell[];
  caret: number;
}

export function pictureOf({ cells, caret, hasDrawnCaret }: Row, underlinesGuesses: boolean): Picture {
  const seen = cells.map((cell, x): Cell => {
    const { pen } = cell;
    if (hasDrawnCaret && x === caret) return { ...cell, text: cell.text || " ", pen: { ...pen, fg: pen.fg | INVERSE } };
    return underlinesGuesses && cell.isGuess ? { ...cell, pen: { ...pen, fg: pen.fg | UNDERLINE } } : cell;
  });
  return { cells: seen, caret };
}

/** Whether `guess` can be drawn over `real` and taken away again, with the same result in every terminal. */
export function canCover(real: Picture, guess: Picture): boolean {
  const changed = changedColumns(real, guess);
  const from = Math.min(real.caret, guess.caret, ...changed);
  const last = Math.max(real.caret, guess.caret, ...changed);
  // The terminal may have given a doubtful character one more column than the shadow has.
  const doubtful = real.cells.slice(0, from).filter((cell) => !isPlain(cell)).length;
  const lastColumn = real.cells.length - 1 - doubtful;
  if (last > lastColumn || changed.includes(lastColumn)) return false;
  return real.cells.slice(from, last + 1).every((cell) => isPlain(cell) && cell.pen.extended.urlId === 0);
}

export function isSamePicture(a: Picture, b: Picture): boolean {
  return a.caret === b.caret && changedColumns(a, b).length === 0;
}

export function repaint(from: Picture, to: Picture, painter: Painter): string {
  let out = "";
  let column = from.caret;
  for (const x of changedColumns(from, to)) {
    const cell = to.cells[x];
    if (!cell || cell.width === 0) continue;
    out += move(x - column) + painter.pen(cell.pen);
    // A cell that was empty is erased, since a space would become part of the text.
    out += cell.text || "\x1b[X";
    column = cell.text ? x + cell.width : x;
  }
  return out + move(to.caret - column);
}

/** Prints the character before the caret again, with the present pen, so that it is the last thing printed. */
export function reprintLast({ cells, caret }: Row): string {
  const last = cells.slice(0, caret).findLast(({ width }) => width > 0);
  return last && isPlainCharacter(last.text) ? move(-last.width) + last.text : "";
}

function isPlain({ text }: Cell): boolean {
  return text === "" || isPlainCharacter(text);
}

/** Printing a wide character changes both of its cells, so the second counts too. */
function changedColumns(a: Picture, b: Picture): number[] {
  const columns: number[] = [];
  for (const [x, cell] of a.cells.entries()) {
    const other = b.cells[x];
    const isSame = other?.text === cell.text && other.width === cell.width && isSamePen(other.pen, cell.pen);
    if (!isSame || (cell.width === 0 && columns.at(-1) === x - 1)) columns.push(x);
  }
  return columns;
}

function move(columns: number): string {
  if (columns === 0) return "";
  return columns > 0 ? `\x1b[${columns}C` : `\x1b[${-columns}D`;
}
