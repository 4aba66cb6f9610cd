// Works out how to show one line of netclode's own on the cursor's row, and how to take it away without a trace.
//
// It replays the latest output in an emulator to learn what the text covers. Everything stays within the
// cursor's row, so it does not matter where on the screen that is.
import xterm from "@xterm/headless";
import { Painter } from "../../../lib/terminal/painter.js";
import { setUpXterm } from "../../../lib/terminal/xterm-setup.js";
import type { TerminalSize } from "../../sdk/api.js";

export interface Overlay {
  show: string;
  hide: string;
}

/** Lets `read` look at the screen that `output` draws. */
export async function replay<Result>(
  output: Uint8Array,
  size: TerminalSize,
  read: (emulator: xterm.Terminal) => Result,
): Promise<Result> {
  const emulator = new xterm.Terminal({ ...size, scrollback: 0, allowProposedApi: true, logLevel: "off" });
  try {
    setUpXterm(emulator);
    await new Promise<void>((resolve) => emulator.write(`\0${new TextDecoder().decode(output)}`, resolve));
    return read(emulator);
  } finally {
    emulator.dispose();
  }
}

export function planOverlay(recentOutput: Uint8Array, size: TerminalSize, message: string): Promise<Overlay> {
  return replay(recentOutput, size, (emulator) => {
    const { active } = emulator.buffer;
    const line = active.getLine(active.baseY + active.cursorY);
    // The last column is left alone, since printing there can wrap. ASCII has a width that no terminal disputes.
    const text = ` ${message.replace(/[^ -~]/g, "?")} `.slice(0, size.cols - 1);
    if (!line) return { show: "", hide: "" };

    let used = size.cols;
    while (used > active.cursorX && !line.getCell(used - 1)?.getChars()) used--;
    const start = Math.min(used + 2, size.cols - 1 - text.length);
    // Covering half of a wide character blanks the other half.
    const from = line.getCell(start)?.getWidth() === 0 ? start - 1 : start;
    const to = start + text.length + (line.getCell(start + text.length)?.getWidth() === 0 ? 1 : 0);

    const { insertMode } = emulator.modes;
    const around = (paint: (painter: Painter) => string): string => {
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
      show: around(() => `\x1b[${start + 1}G\x1b[7m${text}\x1b[0m`),
      hide: around((painter) => `\x1b[${from + 1}G\x1b[${to - from}X${painter.cells(line, from, to)}`),
    };
  });
}
