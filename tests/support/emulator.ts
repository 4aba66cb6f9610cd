// An xterm.js as the agent and the page set it up, which draws at once.
import xterm from "@xterm/headless";
import { coreOf } from "#lib/terminal/xterm-internals.js";
import { setUpXterm } from "#lib/terminal/xterm-setup.js";

export class TestEmulator {
  readonly terminal;

  constructor({ cols, rows }: { cols: number; rows: number }, scrollback = 10_000) {
    this.terminal = new xterm.Terminal({ cols, rows, scrollback, allowProposedApi: true, logLevel: "off" });
    setUpXterm(this.terminal);
  }

  write(text: string) {
    coreOf(this.terminal).writeSync(`\0${text}`);
    return this;
  }

  resize(cols: number, rows: number) {
    this.terminal.resize(cols, rows);
    return this;
  }

  /** The rows of the scrollback and the screen, without the blank ones at the end. */
  rows() {
    const { active } = this.terminal.buffer;
    const rows = Array.from({ length: active.length }, (_, y) => active.getLine(y).translateToString().trimEnd());
    while (rows.at(-1) === "") rows.pop();
    return rows;
  }

  /** The cursor's row, with a bar at the cursor. */
  cursorRow() {
    const { active } = this.terminal.buffer;
    const line = active.getLine(active.baseY + active.cursorY);
    return `${line.translateToString(false, 0, active.cursorX)}|${line.translateToString(false, active.cursorX).trimEnd()}`;
  }

  /** What can be seen, read through xterm's public interface. */
  appearance() {
    const { buffer, cols } = this.terminal;
    const cell = buffer.active.getNullCell();
    const rows = (lines) =>
      Array.from({ length: lines.length }, (_, y) =>
        Array.from({ length: cols }, (_, x) => {
          lines.getLine(y).getCell(x, cell);
          const look = cell.getChars()
            ? [cell.getFgColor(), cell.isBold(), cell.isDim(), !cell.isUnderline(), cell.isInverse()]
            : [];
          return `${cell.getChars()}/${cell.getWidth() === 0 ? "" : cell.getBgColor()}/${look}`;
        }).join(" "),
      );
    const { type, cursorX, cursorY } = buffer.active;
    return { type, cursorX, cursorY, normal: rows(buffer.normal), active: rows(buffer.active) };
  }
}
