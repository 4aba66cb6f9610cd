// Generators for the property tests.
import fc from "fast-check";

/** Generates a mix of `pieces` and arbitrary bytes. Each character of a piece stands for one byte. */
export function mixOf(...pieces: string[]) {
  const noise = fc.uint8Array({ maxLength: 4 }).map((bytes) => Buffer.from(bytes).toString("latin1"));
  const piece = fc.oneof({ arbitrary: fc.constantFrom(...pieces), weight: 6 }, { arbitrary: noise, weight: 1 });
  return fc.array(piece, { maxLength: 40, size: "max" }).map((parts) => Buffer.from(parts.join(""), "latin1"));
}

/** Whole sequences, and parts that may or may not add up to one. */
export const terminalOutput = mixOf(
  ...[
    "\x1b",
    "\x1b[",
    "\x1b]",
    "\x1bP",
    "\x1b_",
    "\x1b\\",
    "\x07",
    "\x18",
    "\r\n",
    "\\",
    "[",
    "?",
    ";",
    "1",
    "m",
    "h",
    "c",
    "text",
  ],
  ...[
    "\x1b[31m",
    "\x1b[?1049h",
    "\x1b[6n",
    "\x1b[c",
    "\x1b]11;?\x07",
    "\x1b(0",
    "\xe2\x80\x94",
    "\xf0\x9f",
    "\x98\x80",
  ],
  ...["\x1b]9999;pty-exit;0\x07", "\x1b]99", "99;pty-exit;", "\x1b]9999;pty-exit;", "1".repeat(4090)],
);

/** Cuts `bytes` at each of `cuts`, taken modulo its length, and after every other ESC. */
export function splitAt(bytes: Uint8Array, cuts: number[]) {
  const afterEscapes = [...bytes.keys()].filter((at) => bytes[at - 1] === 0x1b && (at + cuts.length) % 2 === 0);
  const places = [0, ...cuts.map((cut) => cut % (bytes.length + 1)), ...afterEscapes, bytes.length].sort(
    (a, b) => a - b,
  );
  return places.slice(1).map((end, index) => bytes.subarray(places[index], end));
}

/** A few steps of a program that draws on a small screen. */
export function drawingOf(maxLength: number, ...more: string[]) {
  const text = ["a", "word ", "elevenchars", "\r\n", "\n", "\r", "\t"];
  const edits = ["K", "J", "1J", "A", "2;4H", "3C", "2X", "L", "2S", "2;4r", "r", "?1049h", "?1049l"];
  const pens = ["m", "1m", "2m", "4;7m", "31m", "44m", "48;2;1;2;3m", "38:2:4:5:6m"];
  const step = fc.constantFrom(...text, "\x1bM", ...[...edits, ...pens].map((body) => `\x1b[${body}`), ...more);
  return fc.array(step, { maxLength, size: "max" }).map((parts) => parts.join(""));
}

export const smallSize = fc.record({ cols: fc.integer({ min: 2, max: 30 }), rows: fc.integer({ min: 1, max: 9 }) });
