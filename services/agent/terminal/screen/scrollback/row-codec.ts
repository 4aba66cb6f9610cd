// Packs a row of xterm.js into bytes, and back, without losing anything.
//
// xterm.js takes 12 bytes for each cell. Here an ASCII character takes one, a pen is written only where it changes,
// and the blank cells at the end take none. A row starts with a byte that says whether it is wrapped.
import type { Pen, Row } from "#lib/terminal/xterm-internals.js";

const NUMBERS_PER_CELL = 3;
/** Bits of a cell's first number, which has its code point in the lowest 21. */
const ONE_WIDE = 1 << 22;
const IS_COMBINED = 1 << 21;
/** A bit of `Pen.bg`, which says that `Pen.extended` applies. */
const HAS_EXTENDED = 0x10000000;

/** A byte below this is a cell of one column with that code point. An empty cell has the code point 0. */
const FIRST_TAG = 0x80;
/** Any other cell. Its first number follows, and if it is combined, the length of its text and that text in UTF-16. */
const CELL_TAG = 0x80;
/** `fg` and `bg` of the cells from here on follow. */
const PEN_TAG = 0x81;
/** The two numbers of `extended` follow, for those cells from here on that have any. */
const EXTENDED_TAG = 0x82;
/** Each of the three tags with two numbers. */
const MAX_CELL_BYTES = 27;

/** `packRow` needs no more room than this. */
export function maxPackedBytes(row: Row): number {
  let bytes = 1 + row.length * MAX_CELL_BYTES;
  for (const x in row._combined) bytes += 2 * (row._combined[x] as string).length;
  return bytes;
}

/** Writes `row` to `out` from `start` on, and returns where it ends. */
export function packRow(row: Row, out: DataView, start: number): number {
  const cells = row._data;
  let end = row.length * NUMBERS_PER_CELL;
  while (end > 0 && cells[end - 3] === ONE_WIDE && cells[end - 2] === 0 && cells[end - 1] === 0) {
    end -= NUMBERS_PER_CELL;
  }
  let at = start;
  out.setUint8(at++, row.isWrapped ? 1 : 0);
  let fg = 0;
  let bg = 0;
  let extended: Pen["extended"] | undefined;
  for (let x = 0, index = 0; index < end; x++, index += NUMBERS_PER_CELL) {
    if (cells[index + 1] !== fg || cells[index + 2] !== bg) {
      fg = cells[index + 1] as number;
      bg = cells[index + 2] as number;
      at = writePair(out, at, PEN_TAG, fg, bg);
    }
    if (bg & HAS_EXTENDED && row._extendedAttrs[x] !== extended) {
      extended = row._extendedAttrs[x] as Pen["extended"];
      at = writePair(out, at, EXTENDED_TAG, extended._ext, extended.urlId);
    }
    const content = cells[index] as number;
    if (content >= ONE_WIDE && content < ONE_WIDE + FIRST_TAG) {
      out.setUint8(at++, content - ONE_WIDE);
    } else {
      out.setUint8(at, CELL_TAG);
      out.setUint32(at + 1, content);
      at += 5;
      if (content & IS_COMBINED) at = writeText(out, at, row._combined[x] as string);
    }
  }
  return at;
}

/**
 * Reads the bytes from `start` up to `end` into `row`, which must be blank and as wide as the one that was packed.
 * `anyPen` is one of xterm's own, and only lends its methods.
 */
export function unpackRow(bytes: DataView, start: number, end: number, row: Row, anyPen: Pen): void {
  const cells = row._data;
  let at = start;
  row.isWrapped = bytes.getUint8(at++) === 1;
  let fg = 0;
  let bg = 0;
  let { extended } = anyPen;
  let x = 0;
  while (at < end) {
    const tag = bytes.getUint8(at++);
    if (tag === PEN_TAG) {
      fg = bytes.getUint32(at);
      bg = bytes.getUint32(at + 4);
      at += 8;
      continue;
    }
    if (tag === EXTENDED_TAG) {
      extended = Object.create(anyPen.extended);
      extended._ext = bytes.getInt32(at);
      extended.urlId = bytes.getUint32(at + 4);
      at += 8;
      continue;
    }
    let content = ONE_WIDE + tag;
    if (tag === CELL_TAG) {
      content = bytes.getUint32(at);
      at += 4;
    }
    if (content & IS_COMBINED) {
      const text = readText(bytes, at);
      row._combined[x] = text;
      at += 4 + 2 * text.length;
    }
    if (bg & HAS_EXTENDED) row._extendedAttrs[x] = extended;
    cells[x * NUMBERS_PER_CELL] = content;
    cells[x * NUMBERS_PER_CELL + 1] = fg;
    cells[x * NUMBERS_PER_CELL + 2] = bg;
    x++;
  }
}

function writePair(out: DataView, at: number, tag: number, first: number, second: number): number {
  out.setUint8(at, tag);
  out.setUint32(at + 1, first);
  out.setUint32(at + 5, second);
  return at + 9;
}

function writeText(out: DataView, at: number, text: string): number {
  out.setUint32(at, text.length);
  for (let index = 0; index < text.length; index++) out.setUint16(at + 4 + 2 * index, text.charCodeAt(index));
  return at + 4 + 2 * text.length;
}

function readText(bytes: DataView, at: number): string {
  const length = bytes.getUint32(at);
  let text = "";
  for (let index = 0; index < length; index++) text += String.fromCharCode(bytes.getUint16(at + 4 + 2 * index));
  return text;
}
