// Finds escape sequences in terminal output, and cuts the output only between them and between characters.
import { hasByte, indexOfByte } from "#lib/base/find-byte.js";

const BEL = 0x07;
/** Shift out and shift in, which switch between character sets. */
const SO = 0x0e;
const SI = 0x0f;
/** Either of these cancels a sequence. */
const CAN = 0x18;
const SUB = 0x1a;
const ESC = 0x1b;
/** The bytes that follow ESC: `[` starts a control sequence, `]` starts an OSC, and `\` ends a string. */
const CSI = 0x5b;
const OSC = 0x5d;
const BACKSLASH = 0x5c;
/** The bytes after ESC that start a string: DCS, SOS, OSC, PM and APC. */
const STRING_OPENERS = new Set([0x50, 0x58, OSC, 0x5e, 0x5f]);
/** The final bytes of the parameter-only CSI sequences that set modes or ask something. */
const NOTABLE_FINALS = new Set(Array.from("cghlnrt", (final) => final.charCodeAt(0)));
/** The final bytes `m` and `K`. */
const SGR = 0x6d;
const ERASE_LINE = 0x4b;
/** A longer sequence of colours is left to the general path, which knows what to do with one of any length. */
const MAX_COLOUR_BYTES = 64;
const EMPTY = new Uint8Array();

/** A longer sequence, such as an image, is passed on in pieces instead of being held back whole. */
export const MAX_HELD_BYTES = 4096;

export interface Sequence {
  /** Its place in `Scanned.bytes`. */
  start: number;
  end: number;
  /** One character for each byte. A long sequence has its first bytes here in its first piece, and "" after. */
  text: string;
  /** Set on each piece of a long sequence. */
  piece?: "more" | "last";
  /** Whether its ESC ended the previous sequence. A caller that removes it must then end that one some other way. */
  interrupts: boolean;
}

export interface Scanned {
  /** The input, plus what was held back before, less what is held back now. */
  bytes: Uint8Array;
  /** Every sequence except the frequent ones that only draw: colours, cursor moves and erasing. */
  sequences: Sequence[];
  /** Whether `bytes` holds only text, colours and erasing within a line, none of which can reach an earlier line. */
  isPlain: boolean;
}

type Kind = "escape" | "csi" | "osc" | "string";

export class EscapeScanner {
  private held: Uint8Array = EMPTY;
  /** The kind of the long sequence that the last chunk ended in. */
  private insideLong: Kind | undefined;
  /** Whether the last sequence was ended by the start of the next. */
  private wasCutShort = false;

  /** Whether the output so far ends inside a long sequence, where nothing else may be written. */
  get isInsideSequence(): boolean {
    return this.insideLong !== undefined;
  }

  scan(chunk: Uint8Array): Scanned {
    const input = this.held.length === 0 ? chunk : concat(this.held, chunk);
    const result: Scanned = { bytes: input, sequences: [], isPlain: !hasByte(input, SO) && !hasByte(input, SI) };
    let at = 0;
    if (this.insideLong) at = this.takeLong(result, this.insideLong, 0, 0, "", false);
    while (!this.insideLong) {
      const start = this.skipColouredText(input, at);
      if (start < 0) {
        at = Math.max(at, endOfWholeCharacters(input));
        break;
      }
      at = this.take(result, start);
      if (at === start) break;
    }
    this.held = at === input.length ? EMPTY : Uint8Array.from(input.subarray(at));
    if (at < input.length) result.bytes = input.subarray(0, at);
    return result;
  }

  /** Returns what is held back, at the end of the output. */
  flush(): Uint8Array {
    const { held } = this;
    this.held = EMPTY;
    return held;
  }

  /**
   * Returns the place of the next ESC that does more than set colours or erase within a line, or -1. Coloured output
   * has a sequence every few bytes, so this loop decides what scanning it costs.
   */
  private skipColouredText(input: Uint8Array, from: number): number {
    let start = indexOfByte(input, ESC, from);
    while (start >= 0) {
      const end = endOfColour(input, start);
      if (end < 0) break;
      this.wasCutShort = false;
      start = indexOfByte(input, ESC, end);
    }
    return start;
  }

  /** Returns the end of the sequence at `start`, or `start` itself when it must wait for more input. */
  private take(result: Scanned, start: number): number {
    const input = result.bytes;
    const opener = input[start + 1];
    if (opener === undefined) return start;
    const kind = kindOf(opener);
    const body = start + (kind === "escape" ? 1 : 2);
    const interrupts = this.wasCutShort;
    const end = this.endOf(kind, input, body);
    const knownEnd = end < 0 ? endSoFar(kind, input, body) : end;
    if (knownEnd - start > MAX_HELD_BYTES) {
      return this.takeLong(result, kind, start, body, latin1(input, start, start + 64), interrupts);
    }
    if (end < 0) return start;
    const final = input[end - 1] as number;
    const isSimple = kind === "csi" && hasOnlyParameters(input, body, end - 1);
    if (isSimple && (final === SGR || final === ERASE_LINE)) return end;
    result.isPlain = false;
    if (!isSimple || NOTABLE_FINALS.has(final)) {
      result.sequences.push({ start, end, text: latin1(input, start, end), interrupts });
    }
    return end;
  }

  /** Records one piece of a long sequence, and returns the end of that piece. */
  private takeLong(
    result: Scanned,
    kind: Kind,
    start: number,
    body: number,
    text: string,
    interrupts: boolean,
  ): number {
    const found = this.endOf(kind, result.bytes, body);
    const end = found < 0 ? endSoFar(kind, result.bytes, body) : found;
    this.insideLong = found < 0 ? kind : undefined;
    result.isPlain = false;
    result.sequences.push({ start, end, text, piece: found < 0 ? "more" : "last", interrupts });
    return end;
  }

  /** Where the sequence whose body starts at `from` ends, or -1 when that is not yet known. */
  private endOf(kind: Kind, input: Uint8Array, from: number): number {
    const isString = kind === "osc" || kind === "string";
    const firstFinal = kind === "csi" ? 0x40 : 0x30;
    for (let at = from; at < input.length; at++) {
      const byte = input[at] as number;
      if (byte === ESC) {
        if (isString && at + 1 === input.length) return -1;
        this.wasCutShort = !isString || input[at + 1] !== BACKSLASH;
        return this.wasCutShort ? at : at + 2;
      }
      const isEnd = isString ? byte === BEL && kind === "osc" : byte >= firstFinal && byte < 0x7f;
      if (isEnd || byte === CAN || byte === SUB) {
        this.wasCutShort = false;
        return at + 1;
      }
    }
    return -1;
  }
}

/** The end of the sequence at `start`, if it is short and whole, and only sets colours or erases in a line. Else -1. */
function endOfColour(input: Uint8Array, start: number): number {
  const limit = Math.min(input.length, start + MAX_COLOUR_BYTES);
  if (start + 1 === limit || input[start + 1] !== CSI) return -1;
  for (let at = start + 2; at < limit; at++) {
    const byte = input[at] as number;
    if (!isParameter(byte)) return byte === SGR || byte === ERASE_LINE ? at + 1 : -1;
  }
  return -1;
}

/** `opener` is the byte after ESC. */
function kindOf(opener: number): Kind {
  if (opener === CSI) return "csi";
  if (opener === OSC) return "osc";
  return STRING_OPENERS.has(opener) ? "string" : "escape";
}

/** How far an unfinished sequence certainly reaches. A final ESC is left out, since it may start the next sequence. */
function endSoFar(kind: Kind, input: Uint8Array, body: number): number {
  const isString = kind === "osc" || kind === "string";
  return isString && input.length > body && input.at(-1) === ESC ? input.length - 1 : input.length;
}

function hasOnlyParameters(input: Uint8Array, from: number, to: number): boolean {
  for (let at = from; at < to; at++) {
    if (!isParameter(input[at] as number)) return false;
  }
  return true;
}

/** Whether it is a digit, a colon or a semicolon. */
function isParameter(byte: number): boolean {
  return byte >= 0x30 && byte <= 0x3b;
}

/** The length of `input` without a UTF-8 character that it ends in the middle of. */
function endOfWholeCharacters(input: Uint8Array): number {
  for (let have = 1; have <= Math.min(3, input.length); have++) {
    const byte = input[input.length - have] as number;
    if (byte < 0x80 || byte > 0xf4) break;
    if (byte >= 0xc0) return have < utf8Length(byte) ? input.length - have : input.length;
  }
  return input.length;
}

function utf8Length(leadByte: number): number {
  if (leadByte >= 0xf0) return 4;
  return leadByte >= 0xe0 ? 3 : 2;
}

function latin1(input: Uint8Array, from: number, to: number): string {
  return String.fromCharCode.apply(null, input.subarray(from, to) as unknown as number[]);
}

function concat(first: Uint8Array, second: Uint8Array): Uint8Array {
  const joined = new Uint8Array(first.length + second.length);
  joined.set(first);
  joined.set(second, first.length);
  return joined;
}
