// A terminal's last screen, as output that can be printed above its next shell.
import { Painter } from "#lib/terminal/painter.js";
import type { Steps } from "#lib/terminal/steps.js";
import { DEFAULT_SCROLLBACK_LINES, KIB } from "#proto/limits.js";
import { OutputLog } from "../output/output-log.js";
import { type Emulator, Screen } from "../screen/screen.js";
import { readText } from "../screen/screen-text.js";
import type { Size } from "../size.js";

type Lines = Emulator["buffer"]["active"];

/** In UTF-16 units. Past this, the oldest rows are left out. */
const MAX_LENGTH = 256 * KIB;

/**
 * Prints the scrollback, the screen, and then any full-screen program's, as plain rows with their colours. It sets no
 * mode, since the programs that wanted them have gone. A last line says that all this is from before the pause.
 */
export function* drawEarlierOutput(emulator: Emulator, pausedAt: Date): Steps<string> {
  const { normal, active } = emulator.buffer;
  const rows = yield* drawRows(emulator, normal, Math.max(0, normal.baseY - DEFAULT_SCROLLBACK_LINES));
  if (active.type === "alternate") rows.push(...(yield* drawRows(emulator, active, 0)));
  let length = 0;
  const firstKept = rows.findLastIndex((row) => {
    length += row.length;
    return length > MAX_LENGTH;
  });
  const kept = rows.slice(firstKept + 1).join("");
  const time = pausedAt.toISOString().slice(0, 16).replace("T", " ");
  return kept && `${kept}\x1b[2m[netclode: earlier output ends here, at the pause of ${time} UTC]\x1b[0m\r\n`;
}

/** What `terminals peek` shows of a terminal that has not been started since the pause. */
export function peekEarlierOutput(output: string, size: Size, scrollback: number): Promise<string> {
  const bytes = Buffer.from(output);
  const log = new OutputLog(bytes.length + 1);
  log.append(bytes);
  return new Screen(log, size, () => {}).inspect((emulator) => readText(emulator, scrollback));
}

/** The rows from `from` on, without the blank ones at either end. */
function* drawRows(emulator: Emulator, lines: Lines, from: number): Steps<string[]> {
  const isBlank = (y: number): boolean => !lines.getLine(y)?.translateToString().trim();
  let start = from;
  let end = lines.length;
  while (end > start && isBlank(end - 1)) end--;
  while (start < end && isBlank(start)) start++;
  const painter = new Painter(emulator);
  const rows: string[] = [];
  for (let y = start; y < end; y++) {
    const line = lines.getLine(y);
    // A wrapped line is printed as one, so that it wraps afresh in a window of another width.
    const isContinued = y + 1 < end && lines.getLine(y + 1)?.isWrapped;
    if (line) rows.push(painter.cells(line) + painter.pen() + (isContinued ? "" : "\r\n"));
    yield;
  }
  return rows;
}
