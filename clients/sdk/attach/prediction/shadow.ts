// An emulator that has the same output as the user's terminal, but no guesses. It knows what a guess covers.
import xterm, { type IBufferCell } from "@xterm/headless";
import { EscapeScanner } from "#lib/terminal/escape-scanner.js";
import {
  BRACKETED_PASTE,
  SIDE_MARGINS,
  SYNCHRONIZED_UPDATE,
  TerminalModes,
  VISIBLE_CURSOR,
} from "#lib/terminal/modes.js";
import { copyPen, INVERSE, Painter } from "#lib/terminal/painter.js";
import { coreOf, type Pen } from "#lib/terminal/xterm-internals.js";
import { setUpXterm } from "#lib/terminal/xterm-setup.js";
import { KIB } from "#proto/limits.js";
import type { TerminalSize } from "../attach-options.js";
import type { Cell, Row } from "./line.js";

/** Some sequences are very costly to emulate. A shadow that has worked this long within a second gives up. */
const MAX_WORK_MS = 300;
const SLICE_BYTES = KIB;

export class Shadow {
  /** It has skipped output, so it is of no more use. */
  hasGivenUp = false;
  private readonly emulator: xterm.Terminal;
  private readonly scanner = new EscapeScanner();
  private readonly modes = new TerminalModes();
  private readonly decoder = new TextDecoder("utf-8", { ignoreBOM: true });
  /** How many bytes of an unfinished sequence or character the scanner holds. */
  private heldBytes = 0;
  private secondStartedAt = 0;
  private workMs = 0;

  constructor({ cols, rows }: TerminalSize) {
    this.emulator = new xterm.Terminal({ cols, rows, scrollback: 0, allowProposedApi: true, logLevel: "off" });
    setUpXterm(this.emulator);
  }

  write(data: Uint8Array): void {
    const { bytes, sequences } = this.scanner.scan(data);
    this.heldBytes += data.length - bytes.length;
    for (const { text, piece } of sequences) {
      if (!piece) this.modes.observe(text);
    }
    for (let at = 0; at < bytes.length && !this.hasGivenUp; at += SLICE_BYTES) {
      this.emulate(this.decoder.decode(bytes.subarray(at, at + SLICE_BYTES), { stream: true }));
    }
  }

  /** Whether the output ends in a printed character, which later output may repeat or put a mark on. */
  get endsInCharacter(): boolean {
    return coreOf(this.emulator)._inputHandler._parser.precedingJoinState !== 0;
  }

  /** Undefined if nothing may be written to the terminal at this point of the output. */
  readRow(): Row | undefined {
    const { emulator, modes } = this;
    const { active } = emulator.buffer;
    const line = active.getLine(active.baseY + active.cursorY);
    const isWaitingToWrap = active.cursorX >= emulator.cols;
    if (!line || isWaitingToWrap || !this.canPrintPlainly()) return undefined;
    const loaded = active.getNullCell() as IBufferCell & Pen;
    const cells = Array.from({ length: emulator.cols }, (_, x): Cell => {
      line.getCell(x, loaded);
      return { text: loaded.getChars(), width: loaded.getWidth(), pen: copyPen(loaded) };
    });
    const atCaret = cells[active.cursorX];
    if (!atCaret || atCaret.width === 0) return undefined;
    const hasDrawnCaret = !modes.isOn(VISIBLE_CURSOR) && atCaret.text !== "" && (atCaret.pen.fg & INVERSE) !== 0;
    if (hasDrawnCaret) atCaret.pen.fg &= ~INVERSE;
    return { cells, caret: active.cursorX, hasDrawnCaret, isPasteModeOn: modes.isOn(BRACKETED_PASTE) };
  }

  /** Returns what `paint` writes, starting from the default pen, and then what gives the program its own pen back. */
  withPainter(paint: (painter: Painter) => string): string {
    const painter = new Painter(this.emulator);
    return `\x1b[0m${paint(painter)}${painter.currentPen()}`;
  }

  dispose(): void {
    this.emulator.dispose();
  }

  private emulate(text: string): void {
    const startedAt = performance.now();
    if (startedAt - this.secondStartedAt > 1_000) {
      this.secondStartedAt = startedAt;
      this.workMs = 0;
    }
    if (text) coreOf(this.emulator).writeSync(text);
    this.workMs += performance.now() - startedAt;
    this.hasGivenUp = this.workMs > MAX_WORK_MS;
  }

  /** Whether a character that is written now would show at once, as itself, and move nothing else. */
  private canPrintPlainly(): boolean {
    if (this.hasGivenUp || this.heldBytes > 0 || this.scanner.isInsideSequence) return false;
    if (this.modes.isOn(SYNCHRONIZED_UPDATE) || this.modes.isOn(SIDE_MARGINS)) return false;
    const { _charsetService, _inputHandler } = coreOf(this.emulator);
    const hasOtherCharacters = _charsetService._charsets[_charsetService.glevel] !== undefined;
    const isInsideHyperlink = _inputHandler._curAttrData.extended.urlId !== 0;
    return !this.emulator.modes.insertMode && !hasOtherCharacters && !isInsideHyperlink;
  }
}
