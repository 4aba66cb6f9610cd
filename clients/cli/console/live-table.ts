// A table that is drawn again in place, on a terminal.
import { type Cell, formatTable } from "./output.js";

export class LiveTable {
  /** How many rows are on the screen, above the cursor. */
  private drawnRows = 0;

  /** The first row is the heading. Rows that do not fit the window are left out, and so is the end of a long one. */
  draw(rows: Cell[][], footer: string): void {
    const room = Math.max(3, (process.stdout.rows || 24) - 1 - (footer ? 1 : 0));
    const lines = formatTable(rows.length > room ? rows.slice(0, room - 1) : rows);
    if (rows.length > room) lines.push(`and ${rows.length - lines.length} more`);
    if (footer) lines.push(footer);
    const up = this.drawnRows > 0 ? `\x1b[${this.drawnRows}A` : "";
    // With wrapping off, each line takes exactly one row.
    process.stdout.write(`${up}\r\x1b[?7l${lines.map((line) => `\x1b[2K${line}\n`).join("")}\x1b[?7h\x1b[J`);
    this.drawnRows = lines.length;
  }

  /** Starts afresh at the top of the window. A resize may have wrapped the rows, so their number is no longer known. */
  clear(): void {
    process.stdout.write("\x1b[H\x1b[J");
    this.drawnRows = 0;
  }
}
