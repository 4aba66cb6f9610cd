// Works out how to take the whole screen for a question of netclode's own, and how to give it back.
//
// The sandbox has set the terminal up, and may want the question misread. So none of its text stays in view, and
// the settings that could hide or move a line are lifted meanwhile.
import type { TerminalModes } from "../../../lib/terminal/modes.js";
import { Painter } from "../../../lib/terminal/painter.js";
import type { TerminalSize } from "../../sdk/api.js";
import { type Overlay, replay } from "./message-overlay.js";

/** No held-back drawing, margins, origin, link, attributes or line-drawing characters. */
const PLAIN = "\x1b[?2026l\x1b[?69l\x1b[?6l\x1b]8;;\x1b\\\x1b[0m\x1b(B\x0f";
/** The default foreground and background. */
const COLOURS = ["10", "11"];

/** Each of `lines` must fit its row. The cursor is left at the end of the last. */
export async function planCover(
  recentOutput: Uint8Array,
  size: TerminalSize,
  modes: TerminalModes,
  lines: string[],
): Promise<Overlay> {
  const colours = COLOURS.filter((key) => modes.colour(key) !== undefined);
  // Erasing the display instead would push a copy of it into some terminals' scrollback.
  const blank = Array.from({ length: size.rows }, (_, row) => `\x1b[${row + 1}H\x1b[2K`).join("");
  const [enter, leave] = modes.isOnAlternateScreen
    ? ["\x1b7", `${blank}${await repaint(recentOutput, size)}\x1b8`]
    : ["\x1b[?1049h", "\x1b[?1049l"];
  return {
    show: [
      enter + PLAIN + blank,
      modes.kittyFlags ? "\x1b[>0u" : "",
      ...colours.map((key) => `\x1b]1${key}\x07`),
      ...lines.map((line, row) => `\x1b[${row + 1}H${line}`),
    ].join(""),
    hide: [
      ...colours.map((key) => `\x1b]${key};${modes.colour(key)}\x07`),
      modes.kittyFlags ? "\x1b[<u" : "",
      leave,
    ].join(""),
  };
}

/** A terminal has no third screen, so that of a full-screen program is drawn again from its latest output. */
function repaint(recentOutput: Uint8Array, size: TerminalSize): Promise<string> {
  return replay(recentOutput, size, (emulator) => {
    const painter = new Painter(emulator);
    const { active } = emulator.buffer;
    const rows = Array.from({ length: size.rows }, (_, row) => {
      const line = active.getLine(active.baseY + row);
      return line ? `\x1b[${row + 1}H${painter.cells(line)}` : "";
    });
    return rows.join("") + painter.pen();
  });
}
