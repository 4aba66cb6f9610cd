// Turns an excerpt into text, without splitting a UTF-8 character at either end.
import { isUtf8 } from "node:buffer";
import type { Excerpt } from "./excerpts.js";

const MAX_CHARACTER_BYTES = 4;

export interface TextExcerpt {
  /** Bytes that are not UTF-8 become U+FFFD. */
  text: string;
  /** The bytes of the stream that `text` stands for, from `offset` up to but not including `end`. */
  offset: number;
  end: number;
  /** Whether they hold a NUL, or are not UTF-8. */
  isBinary: boolean;
}

export function textOf({ bytes, offset, hasMore }: Excerpt): TextExcerpt {
  const start = offset > 0 ? splitBytesAtStart(bytes) : 0;
  let end = bytes.length;
  // Something must be left, or a reader who goes on at `end` would never get further.
  if (hasMore && end - splitBytesAtEnd(bytes) > start) end -= splitBytesAtEnd(bytes);
  const whole = bytes.subarray(start, end);
  return {
    text: whole.toString(),
    offset: offset + start,
    end: offset + end,
    isBinary: whole.includes(0) || !isUtf8(whole),
  };
}

function continuesCharacter(byte: number): boolean {
  return (byte & 0xc0) === 0x80;
}

/** How many bytes belong to a character that began before these. */
function splitBytesAtStart(bytes: Buffer): number {
  const first = bytes.subarray(0, MAX_CHARACTER_BYTES - 1);
  const count = first.findIndex((byte) => !continuesCharacter(byte));
  return count === -1 ? first.length : count;
}

/** How many bytes belong to a character that ends after these. */
function splitBytesAtEnd(bytes: Buffer): number {
  const last = bytes.subarray(-(MAX_CHARACTER_BYTES - 1));
  const at = last.findLastIndex((byte) => !continuesCharacter(byte));
  // The first byte of a character has a leading one for each of its bytes, and ASCII has none.
  const characterBytes = Math.clz32(~((last[at] ?? 0) << 24));
  const present = last.length - at;
  return present < characterBytes ? present : 0;
}
