// Reads what an emulator holds as plain text, for `terminals peek`.
import { KIB } from "#proto/limits.js";
import type { Emulator } from "./screen.js";

const MAX_PEEK_BYTES = 512 * KIB;

/** The screen and up to `scrollback` rows above it. If that is too much, the oldest rows are left out. */
export function readText(emulator: Emulator, scrollback: number): string {
  const { normal, active } = emulator.buffer;
  const rows = [
    ...readRows(normal, Math.max(0, normal.baseY - scrollback), normal.baseY),
    ...readRows(active, active.baseY, active.baseY + emulator.rows),
  ];
  while (rows.at(-1) === "") rows.pop();
  const newestFirst: string[] = [];
  let bytes = 0;
  for (const row of rows.reverse()) {
    bytes += Buffer.byteLength(row) + 1;
    if (bytes > MAX_PEEK_BYTES) break;
    newestFirst.push(`${row}\n`);
  }
  return newestFirst.reverse().join("");
}

function readRows(buffer: Emulator["buffer"]["active"], from: number, to: number): string[] {
  const rows: string[] = [];
  for (let y = from; y < to; y++) {
    const text = buffer.getLine(y)?.translateToString(true) ?? "";
    rows.push(text.trimEnd());
  }
  return rows;
}
