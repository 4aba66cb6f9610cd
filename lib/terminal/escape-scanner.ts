// Finds escape sequences in terminal output, and cuts the output only between them and between characters.

const [BEL, SO, SI, CAN, SUB, ESC] = [0x07, 0x0e, 0x0f, 0x18, 0x1a, 0x1b];
const [CSI, BACKSLASH, OSC] = [0x5b, 0x5c, 0x5d];
/** DCS, SOS, OSC, PM and APC. */
const STRING_OPENERS = new Set([0x50, 0x58, OSC, 0x5e, 0x5f]);
/** Finals of the parameter-only CSI sequences that set modes or ask something. */
const NOTABLE_FINALS = new Set(Array.from("cghlnrt", (final) => final.charCodeAt(0)));
const [SGR, ERASE_LINE] = [0x6d, 0x4b];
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
  /** It cut the previous sequence short. If it is removed, something else must end that one. */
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
  private insideLong: Kind | undefined;
  /** Whether the last sequence was ended by the start of the next. */
  private wasCutShort = false;

  /** Whether the output so far ends inside a long sequence, where nothing else may be written. */
  get isInsideSequence(): boolean {
    return this.insideLong !== undefined;
  }

  scan(chunk: Uint8Array): Scanned {
    const input = this.held.length === 0 ? chunk : concat(this.held, chunk);
    const result: Scanned = { bytes: input, sequences: [], isPlain: !input.includes(SO) && !input.includes(SI) };
    let at = this.insideLong ? this.takeLong(result, this.insideLong, 0, 0, "", false) : 0;
    while (!this.insideLong) {
      const start = input.indexOf(ESC, at);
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

  /** Gives up what is held back, at the end of the output. */
  flush(): Uint8Array {
    const { held } = this;
    this.held = EMPTY;
    return held;
  }

  /** Returns the end of the sequence at `start`, or `start` itself when it must wait for more input. */
  private take(result: Scanned, start: number): number {
    const input = result.bytes;
    const opener = input[start + 1];
    if (opener === undefined) return start;
    const kind: Kind =
      opener === CSI ? "csi" : opener === OSC ? "osc" : STRING_OPENERS.has(opener) ? "string" : "escape";
    const body = start + (kind === "escape" ? 1 : 2);
    const interrupts = this.wasCutShort;
    const end = this.endOf(kind, input, body);
    if ((end < 0 ? undecidedEnd(kind, input, body) : end) - start > MAX_HELD_BYTES) {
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

  private takeLong(
    result: Scanned,
    kind: Kind,
    start: number,
    body: number,
    text: string,
    interrupts: boolean,
  ): number {
    const found = this.endOf(kind, result.bytes, body);
    const end = found < 0 ? undecidedEnd(kind, result.bytes, body) : found;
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

/** How far an unfinished sequence certainly reaches: a last ESC may start the next one instead of a terminator. */
function undecidedEnd(kind: Kind, input: Uint8Array, body: number): number {
  const isString = kind === "osc" || kind === "string";
  return isString && input.length > body && input.at(-1) === ESC ? input.length - 1 : input.length;
}

function hasOnlyParameters(input: Uint8Array, from: number, to: number): boolean {
  for (let at = from; at < to; at++) {
    const byte = input[at] as number;
    if (byte < 0x30 || byte > 0x3b) return false;
  }
  return true;
}

/** The length of `input` without a UTF-8 character that it ends in the middle of. */
function endOfWholeCharacters(input: Uint8Array): number {
  for (let have = 1; have <= Math.min(3, input.length); have++) {
    const byte = input[input.length - have] as number;
    if (byte < 0x80 || byte > 0xf4) break;
    if (byte >= 0xc0) return have < (byte >= 0xf0 ? 4 : byte >= 0xe0 ? 3 : 2) ? input.length - have : input.length;
  }
  return input.length;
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
