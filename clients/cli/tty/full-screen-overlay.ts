// Works out how to take the whole screen for a question of netclode's own, and how to give it back.
//
// The sandbox controls the terminal's settings, and could use them to make the user misread the question. So none of
// its text stays in view, and every setting that could hide or move a line is turned off while the question shows.

import type { TerminalSize } from "#clients/sdk/api.js";
import type { TerminalModes } from "#lib/terminal/modes.js";
import { Painter } from "#lib/terminal/painter.js";
import type { Overlay } from "./message-overlay.js";
import type { Stretch } from "./recent-output.js";
import { replay } from "./replay.js";

/** Turns off synchronized output, side margins, origin mode, any hyperlink, attributes and line-drawing characters. */
const PLAIN = "\x1b[?2026l\x1b[?69l\x1b[?6l\x1b]8;;\x1b\\\x1b[0m\x1b(B\x0f";
/** The OSC numbers that set the default foreground and background. With a 1 in front, they reset them. */
const COLOURS = ["10", "11"];
const SAVE_CURSOR = "\x1b7";
const RESTORE_CURSOR = "\x1b8";
const ENTER_ALTERNATE_SCREEN = "\x1b[?1049h";
const LEAVE_ALTERNATE_SCREEN = "\x1b[?1049l";
const PUSH_PLAIN_KEYBOARD = "\x1b[>0u";
const POP_KEYBOARD = "\x1b[<u";

/** Each of `lines` must fit its row. The cursor is left at the end of the last. */
export function planFullScreenOverlay(
  recentOutput: Stretch[],
  size: TerminalSize,
  modes: TerminalModes,
  lines: string[],
): Overlay {
  const colours = COLOURS.filter((key) => modes.colour(key) !== undefined);
  // Erasing the display instead would push a copy of it into some terminals' scrollback.
  const blank = Array.from({ length: size.rows }, (_, row) => `\x1b[${row + 1}H\x1b[2K`).join("");
  const { isOnAlternateScreen } = modes;
  const enter = isOnAlternateScreen ? SAVE_CURSOR : ENTER_ALTERNATE_SCREEN;
  const leave = isOnAlternateScreen ? blank + repaint(recentOutput) + RESTORE_CURSOR : LEAVE_ALTERNATE_SCREEN;
  return {
    show: [
      enter + PLAIN + blank,
      modes.kittyFlags ? PUSH_PLAIN_KEYBOARD : "",
      ...colours.map((key) => `\x1b]1${key}\x07`),
      ...lines.map((line, row) => `\x1b[${row + 1}H${line}`),
    ].join(""),
    hide: [
      ...colours.map((key) => `\x1b]${key};${modes.colour(key)}\x07`),
      modes.kittyFlags ? POP_KEYBOARD : "",
      leave,
    ].join(""),
  };
}

/**
 * If a program is already on the alternate screen, the question has to overwrite it, since a terminal has no third
 * screen. This draws the program's screen again from its latest output.
 */
function repaint(recentOutput: Stretch[]): string {
  return replay(recentOutput, (emulator) => {
    const painter = new Painter(emulator);
    const { active } = emulator.buffer;
    const rows = Array.from({ length: emulator.rows }, (_, row) => {
      const line = active.getLine(active.baseY + row);
      return line ? `\x1b[${row + 1}H${painter.cells(line)}` : "";
    });
    return rows.join("") + painter.pen();
  });
}
