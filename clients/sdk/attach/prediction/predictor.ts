// Puts guesses on the screen and takes them off again. Each method returns what to write to the user's terminal.
//
// Real output never meets a guess: the guess is taken away first, and what remains of it is drawn again afterwards.
import type { TerminalSize } from "../attach-options.js";
import { type EchoReport, Guesses } from "./guesses.js";
import { readKeys } from "./keys.js";
import type { Row } from "./line.js";
import { canCover, isSamePicture, type Picture, pictureOf, repaint, reprintLast } from "./repaint.js";
import { Shadow } from "./shadow.js";

/** A guess whose echo has not come after this long is underlined, however quick the link has been. */
const LATE_MS = 250;

export class Predictor {
  /** Whether guesses are underlined from the start. */
  underlines = false;
  private readonly guesses: Guesses;
  /** Unset until the agent has sent the screen, and again whenever that is to be sent anew. */
  private shadow: Shadow | undefined;
  /** The real row, while a guess may be drawn over it. */
  private row: Row | undefined;
  /** What the row looks like while a guess is on it. */
  private shown: Picture | undefined;
  /** Whether anything has been added since the last output. */
  private hasDrawn = false;
  private writtenOffset = 0;

  constructor(private readonly now: () => number = () => performance.now()) {
    this.guesses = new Guesses(now);
  }

  /** Whether the output has been too much work for the shadow. */
  get hasGivenUp(): boolean {
    return this.shadow?.hasGivenUp ?? false;
  }

  /** In how many milliseconds `refresh` should be called, if at all. */
  get refreshInMs(): number | undefined {
    const { waitingSince, deadline } = this.guesses;
    if (waitingSince === undefined) return undefined;
    const now = this.now();
    const lateAt = waitingSince + LATE_MS;
    const dueAt = lateAt > now ? Math.min(lateAt, deadline ?? lateAt) : deadline;
    return dueAt === undefined ? undefined : Math.max(0, dueAt - now);
  }

  /** The user has typed `input`, which ends at `endOffset`. */
  noteInput(input: Uint8Array, endOffset: number): string {
    for (const key of readKeys(input)) this.guesses.noteKey(key, endOffset);
    return this.draw();
  }

  /** Returns what to write before `data`, and what after it. */
  noteOutput(data: Uint8Array, writtenOffset: number): { before: string; after: string } {
    const before = this.leaveRow();
    this.shadow?.write(data);
    this.readRow(writtenOffset);
    return { before, after: this.draw() };
  }

  noteReport(report: EchoReport, writtenOffset: number): string {
    this.writtenOffset = writtenOffset;
    this.guesses.noteReport(report, writtenOffset);
    return this.draw();
  }

  /** Takes the agent's copy of the screen. `size` must be that of the user's terminal too. */
  noteShadow(data: Uint8Array, size: TerminalSize, writtenOffset: number): string {
    const undo = this.leaveRow();
    this.shadow?.dispose();
    this.shadow = new Shadow(size);
    return undo + this.noteOutput(data, writtenOffset).after;
  }

  refresh(): string {
    this.guesses.judge();
    return this.draw();
  }

  /** Takes every guess away. None is shown again until another key has been proved. */
  withdraw(): string {
    this.guesses.distrust();
    return this.show(undefined);
  }

  /** The screen is about to change in a way that the shadow does not follow. */
  dropShadow(): string {
    this.guesses.distrust();
    const undo = this.leaveRow();
    this.shadow?.dispose();
    this.shadow = undefined;
    this.readRow(this.writtenOffset);
    return undo;
  }

  /** Takes the guesses away, and leaves the terminal just as the last output did. */
  private leaveRow(): string {
    const undo = this.show(undefined);
    const { row, hasDrawn } = this;
    this.hasDrawn = false;
    return row && hasDrawn && this.shadow?.endsInCharacter ? undo + reprintLast(row) : undo;
  }

  private readRow(writtenOffset: number): void {
    this.row = this.shadow?.readRow();
    this.writtenOffset = writtenOffset;
    this.guesses.noteRow(this.row, writtenOffset);
  }

  /** Shows as many of the guesses as can be taken away again without a trace. */
  private draw(): string {
    const rows = this.guesses.guessedRows();
    if (!this.row || rows.length === 0) return this.show(undefined);
    const real = pictureOf(this.row, false);
    const isLate = this.now() - (this.guesses.waitingSince ?? 0) >= LATE_MS;
    for (const row of rows.toReversed()) {
      const guess = pictureOf(row, this.underlines || isLate);
      if (canCover(real, guess)) return this.show(guess);
    }
    return this.show(undefined);
  }

  /** With no `guess`, it shows the real row. */
  private show(guess: Picture | undefined): string {
    const { shadow, row, shown } = this;
    if (!shadow || !row || (!shown && !guess)) return "";
    const real = pictureOf(row, false);
    const from = shown ?? real;
    const to = guess ?? real;
    this.shown = guess;
    if (isSamePicture(from, to)) return "";
    this.hasDrawn = true;
    return shadow.withPainter((painter) => repaint(from, to, painter));
  }
}
