// Encodes and decodes by hand the two frames that every keystroke needs: `Input` and `Output`, of terminal.proto.
//
// The protobuf library works by reflection, and keystrokes are too rare for V8 ever to optimise that code. Doing
// without it makes an echo measurably quicker; docs/performance.md has the figure. The library can read what is written
// here, and any frame that is not laid out exactly as expected is left to the library.
import {
  type AttachRequest,
  AttachRequestSchema,
  type AttachResponse,
  AttachResponseSchema,
} from "#proto/netclode/v1/terminal_pb.js";
import { decode } from "./stream.js";

// Each field starts with a tag, which is its number times 8, plus 0 for an integer or 2 for bytes or a message.
const INPUT_TAG = 4 * 8 + 2;
const OUTPUT_TAG = 1 * 8 + 2;
const INPUT_WRITTEN_TAG = 7 * 8;
// `Input` and `Output` have the same two fields. Either of them is called a chunk here.
const OFFSET_TAG = 1 * 8;
const DATA_TAG = 2 * 8 + 2;
/** A varint of up to seven bytes fits a JavaScript number exactly. A longer one is left to the library. */
const MAX_VARINT = 2 ** 49;

export function encodeInput(offset: number, data: Uint8Array): Uint8Array {
  return encodeChunk(INPUT_TAG, offset, data);
}

export function encodeOutput(endOffset: number, data: Uint8Array, inputWritten: number): Uint8Array {
  return encodeChunk(OUTPUT_TAG, endOffset, data, inputWritten);
}

export function decodeAttachRequest(bytes: Uint8Array): AttachRequest {
  const reader = new Reader(bytes);
  const chunk = reader.readChunk(INPUT_TAG);
  if (!chunk || !reader.isAtEnd) return decode(AttachRequestSchema, bytes);
  const value = { $typeName: "netclode.v1.Input", offset: BigInt(chunk.offset), data: chunk.data } as const;
  return { $typeName: "netclode.v1.AttachRequest", session: "", keepPaused: false, frame: { case: "input", value } };
}

export function decodeAttachResponse(bytes: Uint8Array): AttachResponse {
  const reader = new Reader(bytes);
  const chunk = reader.readChunk(OUTPUT_TAG);
  const inputWritten = reader.readField(INPUT_WRITTEN_TAG);
  if (!chunk || inputWritten === undefined || !reader.isAtEnd) return decode(AttachResponseSchema, bytes);
  const value = { $typeName: "netclode.v1.Output", endOffset: BigInt(chunk.offset), data: chunk.data } as const;
  return {
    $typeName: "netclode.v1.AttachResponse",
    frame: { case: "output", value },
    inputWritten: BigInt(inputWritten),
  };
}

/** `inputWritten` is a field of the frame itself, and comes after the chunk. */
function encodeChunk(tag: number, offset: number, data: Uint8Array, inputWritten?: number): Uint8Array {
  const chunkLength = fieldLength(offset) + fieldLength(data.length) + data.length;
  const trailerLength = inputWritten === undefined ? 0 : fieldLength(inputWritten);
  const bytes = new Uint8Array(fieldLength(chunkLength) + chunkLength + trailerLength);
  let at = writeField(bytes, 0, tag, chunkLength);
  at = writeField(bytes, at, OFFSET_TAG, offset);
  at = writeField(bytes, at, DATA_TAG, data.length);
  bytes.set(data, at);
  if (inputWritten !== undefined) writeField(bytes, at + data.length, INPUT_WRITTEN_TAG, inputWritten);
  return bytes;
}

/** How many bytes `writeField` takes for `value`. */
function fieldLength(value: number): number {
  let length = 2;
  for (let limit = 0x80; value >= limit; limit *= 0x80) length++;
  return length;
}

/** Writes a tag and a varint, which has seven bits to a byte, the lowest first. Returns where they end. */
function writeField(bytes: Uint8Array, from: number, tag: number, value: number): number {
  bytes[from] = tag;
  let at = from + 1;
  let rest = value;
  while (rest >= 0x80) {
    bytes[at] = (rest % 0x80) | 0x80;
    at++;
    rest = Math.floor(rest / 0x80);
  }
  bytes[at] = rest;
  return at + 1;
}

/** Each method returns undefined if something else comes next than it was asked to read. */
class Reader {
  private at = 0;

  constructor(private readonly bytes: Uint8Array) {}

  get isAtEnd(): boolean {
    return this.at === this.bytes.length;
  }

  readChunk(tag: number): { offset: number; data: Uint8Array } | undefined {
    const length = this.readField(tag);
    if (length === undefined) return undefined;
    const end = this.at + length;
    const offset = this.readField(OFFSET_TAG);
    const dataLength = this.readField(DATA_TAG);
    if (offset === undefined || dataLength !== end - this.at || end > this.bytes.length) return undefined;
    const data = this.bytes.subarray(this.at, end);
    this.at = end;
    return { offset, data };
  }

  /** The varint after `tag`. */
  readField(tag: number): number | undefined {
    if (this.bytes[this.at] !== tag) return undefined;
    this.at++;
    let value = 0;
    for (let scale = 1; scale < MAX_VARINT; scale *= 0x80) {
      const byte = this.bytes[this.at];
      if (byte === undefined) return undefined;
      this.at++;
      value += (byte & 0x7f) * scale;
      if (byte < 0x80) return value;
    }
    return undefined;
  }
}
