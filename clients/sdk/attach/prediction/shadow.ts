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
import type { TerminalSize } from "../attach-options.js";
import type { Cell, Row } from "./line.js";

export class Shadow {
  private readonly emulator: xterm.Terminal;
  private readonly scanner = new EscapeScanner();
  private readonly modes = new TerminalModes();
  private readonly decoder = new TextDecoder("utf-8", { ignoreBOM: true });
  /** How many bytes of an unfinished sequence or character the scanner holds. */
  private heldBytes = 0;

  constructor(readonly size: TerminalSize) {
    const { cols, rows } = size;
    this.emulator = new xterm.Terminal({ cols, rows, scrollback: 0, allowProposedApi: true, logLevel: "off" });
    setUpXterm(this.emulator);
  }

  write(data: Uint8Array): void {
    const { bytes, sequences } = this.scanner.scan(data);
    this.heldBytes += data.length - bytes.length;
    for (const { text, piece } of sequences) {
      if (!piece) this.modes.observe(text);
    }
    const text = this.decoder.decode(bytes, { stream: true });
    if (text) coreOf(this.emulator).writeSync(text);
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

  /** Whether a character that is written now would show at once, as itself, and move nothing else. */
  private canPrintPlainly(): boolean {
    if (this.heldBytes > 0 || this.scanner.isInsideSequence) return false;
    if (this.modes.isOn(SYNCHRONIZED_UPDATE) || this.modes.isOn(SIDE_MARGINS)) return false;
    const { _charsetService, _inputHandler } = coreOf(this.emulator);
    const hasOtherCharacters = _charsetService._charsets[_charsetService.glevel] !== undefined;
    const isInsideHyperlink = _inputHandler._curAttrData.extended.urlId !== 0;
    return !this.emulator.modes.insertMode && !hasOtherCharacters && !isInsideHyperlink;
  }
}
