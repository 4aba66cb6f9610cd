// Results go to stdout; progress, notes and errors to stderr. Colour only on a terminal.
import { messageOf } from "#lib/base/errors.js";
import { printable } from "#lib/base/printable.js";

const COLOURS = { bold: 1, dim: 2, red: 31, green: 32, yellow: 33 } as const;

export type Colour = keyof typeof COLOURS;

/** Whether `stream` is a terminal that understands escape sequences. */
export function isSmartTerminal(stream: NodeJS.WriteStream): boolean {
  return stream.isTTY && process.env.TERM !== "dumb";
}

export function paint(stream: NodeJS.WriteStream, colour: Colour | undefined, text: string): string {
  return colour && isSmartTerminal(stream) && !process.env.NO_COLOR ? `\x1b[${COLOURS[colour]}m${text}\x1b[0m` : text;
}

export function print(text: string): void {
  process.stdout.write(`${text}\n`);
}

export function printJson(value: unknown): void {
  print(JSON.stringify(value, null, 2));
}

export function note(text: string): void {
  process.stderr.write(`${printable(text)}\n`);
}

export function warn(text: string): void {
  process.stderr.write(`${paint(process.stderr, "yellow", "netclode:")} ${printable(text)}\n`);
}

export function printError(error: unknown): void {
  const lines = messageOf(error)
    .split("\n", 2)
    .map((line) => printable(line, 2000));
  process.stderr.write(`${paint(process.stderr, "red", "netclode:")} ${lines.join("\n")}\n`);
}

/** An ISO 8601 time, without its seconds. */
export function minuteOf(time: string): string {
  return `${time.slice(0, 16)}Z`;
}

export type Cell = string | { text: string; colour: Colour | undefined };

export function printTable(rows: Cell[][]): void {
  print(formatTable(rows).join("\n"));
}

/** One line for each row, coloured for stdout. */
export function formatTable(rows: Cell[][]): string[] {
  const cells = rows.map((row) =>
    row.map((cell) => (typeof cell === "string" ? { text: cell, colour: undefined } : cell)),
  );
  const widths: number[] = [];
  for (const row of cells)
    for (const [column, { text }] of row.entries()) widths[column] = Math.max(widths[column] ?? 0, text.length);
  return cells.map((row) => {
    const padded = row.map(({ text, colour }, column) => {
      const padding = " ".repeat((widths[column] ?? 0) - text.length + 2);
      return paint(process.stdout, colour, printable(text)) + padding;
    });
    return padded.join("").trimEnd();
  });
}
