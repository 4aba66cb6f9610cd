// Follows the keys that have not been echoed yet, and decides for which of them a guess may be shown.
//
// A key whose effect is unknown begins an *epoch*. Nothing is shown in an epoch until one of its keys is *proved*: the
// program itself has echoed it at the caret. No program does that with a password.
import type { Key } from "./keys.js";
import { applyEdit, countMoved, isSameText, type Line, matches, type Row } from "./line.js";

/** Past this many keys without an echo, the epoch ends. It is more than a row holds in most windows. */
const MAX_PENDING_KEYS = 256;
/** A guess is wrong if nothing has been echoed for this long after the agent's report. A busy program needs that long. */
const PATIENCE_MS = 200;
/** An echo that comes later than this after the report proves nothing. */
const PROOF_MS = 1_000;
/** A prompt may print a mask, such as a star or an x, for each key. If that key were typed, it would look echoed. */
const CAN_PROVE = /^(?![xX])[\p{L}\p{N}]$/u;

/** `EchoReport` in terminal.proto describes the fields. */
export interface EchoReport {
  settledOffset: number;
  isCanonical: boolean;
  canonicalOffset: number;
}

interface PendingKey {
  key: Key;
  /** The offset in the input after the write that held it. */
  endOffset: number;
  typedAt: number;
  /** When the agent reported that the program has had it. */
  settledAt?: number;
  /** The row as it last was before the key reached the program. */
  before: Row | undefined;
  /** How many columns the earlier keys of its epoch would fill. */
  typedColumns: number;
}

export class Guesses {
  private pending: PendingKey[] = [];
  /** The line before the pending keys. It is set only in an epoch that has been proved. */
  private line: Line | undefined;
  /** The real row. It is unset while the program is in the middle of drawing. */
  private row: Row | undefined;
  private writtenOffset = 0;
  private report: EchoReport = { settledOffset: 0, isCanonical: true, canonicalOffset: 0 };
  private typedColumns = 0;
  private lastEchoAt = 0;

  constructor(private readonly now: () => number = () => performance.now()) {}

  /** When the oldest key that has no echo was typed. It is unset unless a guess may be showing. */
  get waitingSince(): number | undefined {
    return this.line && this.pending[0]?.typedAt;
  }

  /** When the guesses will count as wrong, unless an echo comes. It is unset until the program has had a key. */
  get deadline(): number | undefined {
    const settledAt = this.line && this.pending[0]?.settledAt;
    return settledAt === undefined ? undefined : Math.max(settledAt, this.lastEchoAt) + PATIENCE_MS;
  }

  noteKey(key: Key, endOffset: number): void {
    if (this.pending.length >= MAX_PENDING_KEYS) this.overflow();
    this.pending.push({ key, endOffset, typedAt: this.now(), before: this.row, typedColumns: this.typedColumns });
    if (key.kind === "insert") this.typedColumns += key.width;
    if (key.kind === "other") this.typedColumns = 0;
  }

  /** The row is now `row`, and the input up to `writtenOffset` has reached the terminal. */
  noteRow(row: Row | undefined, writtenOffset: number): void {
    this.row = row;
    this.writtenOffset = writtenOffset;
    for (const pending of this.pending) {
      if (row && !this.isWritten(pending)) pending.before = row;
    }
    this.judge();
  }

  noteReport(report: EchoReport, writtenOffset: number): void {
    this.report = report;
    this.writtenOffset = writtenOffset;
    for (const pending of this.pending) {
      if (pending.endOffset <= report.settledOffset) pending.settledAt ??= this.now();
    }
    this.judge();
  }

  /** Ends the epoch. The keys that are on their way may still prove the next. */
  distrust(): void {
    this.line = undefined;
  }

  /** Takes the keys that have been echoed off the list, and ends the epoch if one has not been echoed in time. */
  judge(): void {
    const now = this.now();
    const lastUseless = this.pending.findLastIndex(
      (pending) =>
        (pending.key.kind === "other" && this.isWritten(pending)) || now > (pending.settledAt ?? now) + PROOF_MS,
    );
    if (lastUseless >= 0) {
      this.pending.splice(0, lastUseless + 1);
      this.distrust();
    }
    if (this.report.isCanonical) this.distrust();
    else if (this.row && !this.advance(this.row)) this.prove(this.row);
    if (now >= (this.deadline ?? Number.POSITIVE_INFINITY)) this.distrust();
  }

  /** The row after each pending key in turn, as far as that can be guessed. It is empty if nothing may be shown. */
  guessedRows(): Row[] {
    const { line, row } = this;
    if (!line || !row || !matches(line, row)) return [];
    return linesAfter({ ...line, ...row }, this.pending);
  }

  private isWritten({ endOffset }: PendingKey): boolean {
    return endOffset <= this.writtenOffset;
  }

  /** One key of unknown effect stands for all that are forgotten, so that no earlier echo can prove a later key. */
  private overflow(): void {
    this.pending = this.pending.slice(-1).map((last) => ({ ...last, key: { kind: "other" } }));
    this.distrust();
  }

  /** In a proved epoch, finds how many keys `row` has echoed. Returns false if it fits no number of them. */
  private advance(row: Row): boolean {
    if (!this.line) return false;
    const written = this.pending.filter((pending) => this.isWritten(pending));
    const lines = [this.line, ...linesAfter(this.line, written)];
    // After a key and a Backspace, two counts fit. The smaller is right until the program has had both keys.
    const settled = written.filter(({ settledAt }) => settledAt !== undefined).length;
    let count = lines.findIndex((line, index) => index >= settled && matches(line, row));
    if (count < 0) count = lines.findLastIndex((line) => matches(line, row));
    const line = lines[count];
    if (!line) return false;
    this.takeEchoes(count, line, row);
    return true;
  }

  /** Looks for a key whose echo, with those of the keys after it, gives `row`. */
  private prove(row: Row): void {
    const written = this.pending.filter((pending) => this.isWritten(pending));
    for (const [index, pending] of written.entries()) {
      const start = this.lineIfEchoed(pending, row);
      if (!start) continue;
      const keys = written.slice(index);
      const lines = linesAfter(start, keys);
      const count = lines.findLastIndex((line) => matches(line, row)) + 1;
      const line = lines[count - 1];
      // In vim's normal mode, r changes one character, and a later key may move past it. So if the program has had
      // keys that the row does not show, one new character is not enough.
      if (!line || (count < keys.length && countNew(start, row) < 2)) continue;
      const tail = line.tail + countMoved(start, start.caret, row, row.caret + line.tail);
      this.takeEchoes(index + count, { ...line, tail }, row);
      return;
    }
  }

  /** The first `count` keys are done with. They have led to `line`, whose real cells are those of `row`. */
  private takeEchoes(count: number, line: Line, row: Row): void {
    if (count > 0) this.lastEchoAt = this.now();
    this.pending.splice(0, count);
    // The next key probably gets the style of the last.
    const last = row.caret > line.start ? row.cells[row.caret - 1] : undefined;
    this.line = { ...line, ...row, pen: last?.pen ?? line.pen };
  }

  /** The line before `pending`, if only the program's own echo of that key can explain its character in `row`. */
  private lineIfEchoed(pending: PendingKey, row: Row): Line | undefined {
    const { key, before, settledAt, endOffset, typedColumns } = pending;
    if (key.kind !== "insert" || !CAN_PROVE.test(key.text) || !before || settledAt === undefined) return undefined;
    if (endOffset <= this.report.canonicalOffset) return undefined;
    // A program that the agent does not know may pass keys on to another terminal. An echo with no prompt is then likely
    // to be that terminal's.
    if (!row.isPasteModeOn && before.caret <= typedColumns) return undefined;
    const cell = row.cells[before.caret];
    // A character that was there already proves nothing: in vim's normal mode, l moves over an l.
    if (cell?.text !== key.text || isSameText(cell, before.cells[before.caret])) return undefined;
    return { ...before, start: before.caret, tail: 0, pen: cell.pen };
  }
}

/** The line after each of `keys`, up to the first whose effect cannot be guessed. */
function linesAfter(start: Line, keys: PendingKey[]): Line[] {
  const lines: Line[] = [];
  for (const { key } of keys) {
    const line = key.kind === "other" ? undefined : applyEdit(lines.at(-1) ?? start, key);
    if (!line) break;
    lines.push(line);
  }
  return lines;
}

/** How many characters between the two carets `after` has that `before` lacks. */
function countNew(before: Row, after: Row): number {
  const passed = after.cells.slice(before.caret, after.caret);
  return passed.filter((cell, at) => cell.width > 0 && !isSameText(cell, before.cells[before.caret + at])).length;
}
