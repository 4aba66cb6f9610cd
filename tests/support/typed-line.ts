// What a line of input should look like after each key, and whether a screen shows that.
import type { Terminal } from "@xterm/headless";

const BACKSPACE = "⌫";
const LEFT = "←";
const RIGHT = "→";

/** A line, just after a key. */
export interface LineState {
  key: string;
  text: string;
  caret: number;
  /** After a Backspace, the character that must have left the cell after the text. */
  vacated?: string;
}

/** `keys` are typed into an empty line. They are narrow characters, and the three symbols above. */
export function statesOf(keys: string): LineState[] {
  let text = "";
  let caret = 0;
  return [...keys].map((key) => {
    let vacated: string | undefined;
    if (key === LEFT) {
      caret--;
    } else if (key === RIGHT) {
      caret++;
    } else if (key === BACKSPACE) {
      vacated = text.at(-1);
      text = text.slice(0, caret - 1) + text.slice(caret);
      caret--;
    } else {
      text = text.slice(0, caret) + key + text.slice(caret);
      caret++;
    }
    return { key, text, caret, vacated };
  });
}

/** What `terminal` sends for a key. */
export function bytesOf(key: string, terminal: Terminal) {
  const arrow = terminal.modes.applicationCursorKeysMode ? "\x1bO" : "\x1b[";
  return { [BACKSPACE]: "\x7f", [LEFT]: `${arrow}D`, [RIGHT]: `${arrow}C` }[key] ?? key;
}

/**
 * The text must stand around the cursor, with the cursor at its caret. So a suggestion or a placeholder that happens to
 * hold the next letter does not count, and neither does the blank where a space will go.
 */
export function isShown({ text, caret, vacated }: LineState, terminal: Terminal) {
  const { active } = terminal.buffer;
  const start = active.cursorX - caret;
  if (start < 0) return false;
  const row = active.getLine(active.baseY + active.cursorY);
  const end = start + text.length;
  if (row.translateToString(false, start, end) !== text) return false;
  return row.translateToString(false, end, end + 1) !== vacated;
}
