// Works out how to show one line of netclode's own on the cursor's row, and how to take it away without a trace.
//
// It replays the latest output in an emulator to learn what the text covers. Everything stays within the
// cursor's row, so it does not matter where on the screen that is.
import { Painter } from "#lib/terminal/painter.js";
import type { Stretch } from "./recent-output.js";
import { replay } from "./replay.js";

/** The escape sequences that put something over the shell's output, and those that take it away again. */
export interface Overlay {
  show: string;
  hide: string;
}

/** With `sparesText`, it leaves out the words for which there is no room after the row's own text. */
export function planMessageOverlay(recentOutput: Stretch[], message: string, sparesText: boolean): Overlay {
  return replay(recentOutput, (emulator) => {
    const { cols } = emulator;
    const { active } = emulator.buffer;
    const line = active.getLine(active.baseY + active.cursorY);
    if (!line) return { show: "", hide: "" };

    let usedColumns = cols;
    while (usedColumns > active.cursorX && !line.getCell(usedColumns - 1)?.getChars()) usedColumns--;
    // The last column is left alone, since printing there can wrap. Only ASCII has the same width in all terminals.
    let text = ` ${message.replace(/[^ -~]/g, "?")} `.slice(0, cols - 1);
    if (sparesText) text = text.slice(0, text.lastIndexOf(" ", cols - usedColumns - 4) + 1);
    if (text.trim() === "") return { show: "", hide: "" };
    const start = Math.min(usedColumns + 2, cols - 1 - text.length);
    // Covering half of a wide character blanks the other half.
    const from = line.getCell(start)?.getWidth() === 0 ? start - 1 : start;
    const to = start + text.length + (line.getCell(start + text.length)?.getWidth() === 0 ? 1 : 0);

    const { insertMode } = emulator.modes;
    // Draws in plain style, and then gives the program its cursor, style and insert mode back.
    const drawAndRestore = (paint: (painter: Painter) => string): string => {
      const painter = new Painter(emulator);
      const plain = `\x1b[0m\x1b(B\x0f${insertMode ? "\x1b[4l" : ""}`;
      return (
        plain +
        paint(painter) +
        painter.column(line, active.cursorX) +
        painter.currentPen() +
        (insertMode ? "\x1b[4h" : "")
      );
    };
    return {
      show: drawAndRestore(() => `\x1b[${start + 1}G\x1b[7m${text}\x1b[0m`),
      hide: drawAndRestore((painter) => `\x1b[${from + 1}G\x1b[${to - from}X${painter.cells(line, from, to)}`),
    };
  });
}
