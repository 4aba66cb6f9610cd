// The size of the user's window, in cells.
import type { TerminalSize } from "#clients/sdk/api.js";

/** With stdout redirected, the window is still there on stderr. */
export function screenStream(): typeof process.stdout | typeof process.stderr {
  return process.stdout.isTTY ? process.stdout : process.stderr;
}

export function windowSize(): TerminalSize {
  const { columns, rows } = screenStream();
  return { cols: columns || 80, rows: rows || 24 };
}
