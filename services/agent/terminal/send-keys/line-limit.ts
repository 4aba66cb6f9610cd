// The kernel's limit on the length of a line that is typed in canonical mode.
// All strings here hold one character for each byte.

/** In canonical mode the kernel drops what a line has beyond this. */
export const MAX_LINE_BYTES = process.platform === "linux" ? 4095 : 1023;
/** Return, a line feed, Ctrl+C, Ctrl+D, Ctrl+U, Ctrl+Z and Ctrl+\ each leave the kernel's line empty. */
const LINES = /[^\r\n\x03\x04\x15\x1a\x1c]+/g;

/** The lines that canonical mode would cut, if the first continues an unfinished line of `lineBytes` bytes. */
export function findLongLines(keys: string, lineBytes: number): { line: string; index: number }[] {
  const longLines: { line: string; index: number }[] = [];
  for (const match of keys.matchAll(LINES)) {
    const [line] = match;
    const earlierBytes = match.index === 0 ? lineBytes : 0;
    if (earlierBytes + line.length > MAX_LINE_BYTES) longLines.push({ line, index: match.index });
  }
  return longLines;
}

/** The length of the unfinished line after `keys` have been typed, if it was `lineBytes` before. */
export function lineBytesAfter(keys: string, lineBytes: number): number {
  const lastLine = keys.match(LINES)?.at(-1) ?? "";
  if (lastLine === keys) return lineBytes + keys.length;
  return keys.endsWith(lastLine) ? lastLine.length : 0;
}
