// Finds plain output that need not be emulated, because later lines will push it out of the scrollback.

const LF = 0x0a;
const CR = 0x0d;
const ESC = 0x1b;
/** "m", the final byte of a sequence that sets colours and styles. */
const SGR = 0x6d;
/** The bytes of a sequence's parameters are all below this. */
const FIRST_FINAL_BYTE = 0x40;
const RESETS = /^\x1b\[0*[;m]/;

export interface Shortcut {
  /** Emulate the bytes before this as they are: the first line may finish a sequence or a character. */
  from: number;
  /** Then emulate these, which leave the same colours and styles as the skipped bytes would. */
  colours: string;
  /** Then carry on from here. */
  to: number;
}

/** `plain` holds only what the scanner calls plain. The last `keptLines` lines are never skipped. */
export function findShortcut(plain: Buffer, keptLines: number): Shortcut | undefined {
  const from = plain.indexOf(LF) + 1;
  let lineFeed = plain.length;
  // Resuming at a CR LF puts the cursor in the first column, wherever the skipped bytes would have left it.
  for (let lines = 0; lines <= keptLines || plain[lineFeed - 1] !== CR; lines++) {
    if (lineFeed <= from) return undefined;
    lineFeed = plain.lastIndexOf(LF, lineFeed - 1);
  }
  const to = lineFeed - 1;
  return to > from ? { from, colours: lastingColours(plain.subarray(from, to)), to } : undefined;
}

/** Only the last use of each colour sequence counts, and nothing before the last reset does. */
function lastingColours(skipped: Buffer): string {
  const newestFirst = new Set<string>();
  let start = skipped.length;
  while (start > 0) {
    start = skipped.lastIndexOf(ESC, start - 1);
    if (start < 0) break;
    let final = start + 2;
    while ((skipped[final] ?? SGR) < FIRST_FINAL_BYTE) final++;
    if (skipped[final] !== SGR) continue;
    const sequence = skipped.toString("latin1", start, final + 1);
    newestFirst.add(sequence);
    if (RESETS.test(sequence)) break;
  }
  return [...newestFirst].reverse().join("");
}
