// Reads what an emulator holds as plain text, for `terminals peek`.
import type { Steps } from "#lib/terminal/steps.js";
import { KIB } from "#proto/limits.js";
import { BackwardText } from "./backward-text.js";
import type { Emulator } from "./screen.js";

const MAX_PEEK_BYTES = 512 * KIB;

/** The screen and up to `scrollback` rows above it. If that is too much, the oldest rows are left out. */
export function* readText(emulator: Emulator, scrollback: number): Steps<string> {
  const { normal, active } = emulator.buffer;
  const text = new BackwardText();
  let bytes = 0;
  // Row 0 is the screen's first, and the scrollback's rows are negative.
  for (let y = emulator.rows - 1; y >= -Math.min(scrollback, normal.baseY); y--) {
    yield;
    const lines = y < 0 ? normal : active;
    const line = lines.getLine(lines.baseY + y);
    const row = line?.translateToString(true).trimEnd() ?? "";
    const isBlankEnd = row === "" && bytes === 0;
    if (isBlankEnd) continue;
    bytes += Buffer.byteLength(row) + 1;
    if (bytes > MAX_PEEK_BYTES) break;
    text.prepend(`${row}\n`);
  }
  return Buffer.concat(text.parts()).toString();
}
