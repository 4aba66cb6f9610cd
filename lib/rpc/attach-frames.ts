// The two frames that every keystroke takes, encoded and decoded by hand. Any other goes to the library.
//
// The library works by reflection, and typing is too slow for V8 to ever optimise that. The bytes are the same.
import {
  type AttachRequest,
  AttachRequestSchema,
  type AttachResponse,
  AttachResponseSchema,
} from "../../proto/netclode/v1/terminal_pb.js";
import { decode } from "./stream.js";

/** A field's number and wire type, from terminal.proto. `Input` and `Output` both hold an offset and then data. */
const [INPUT_TAG, OUTPUT_TAG, INPUT_WRITTEN_TAG, OFFSET_TAG, DATA_TAG] = [0x22, 0x0a, 0x38, 0x08, 0x12];
/** Seven bytes of a varint stay within a number's exact range. */
const MAX_VARINT = 2 ** 49;

export function encodeInput(offset: number, data: Uint8Array): Uint8Array {
  return encodeChunk(INPUT_TAG, offset, data, []);
}

export function encodeOutput(endOffset: number, data: Uint8Array, inputWritten: number): Uint8Array {
  return encodeChunk(OUTPUT_TAG, endOffset, data, withVarint([INPUT_WRITTEN_TAG], inputWritten));
}

export function decodeAttachRequest(bytes: Uint8Array): AttachRequest {
  const chunk = bytes[0] === INPUT_TAG ? readChunk(new Reader(bytes)) : undefined;
  if (chunk?.end !== bytes.length) return decode(AttachRequestSchema, bytes);
  const value = { $typeName: "netclode.v1.Input", offset: BigInt(chunk.offset), data: chunk.data } as const;
  return { $typeName: "netclode.v1.AttachRequest", session: "", keepPaused: false, frame: { case: "input", value } };
}

export function decodeAttachResponse(bytes: Uint8Array): AttachResponse {
  const reader = new Reader(bytes);
  const chunk = bytes[0] === OUTPUT_TAG ? readChunk(reader) : undefined;
  const inputWritten = chunk ? reader.field(INPUT_WRITTEN_TAG) : Number.NaN;
  if (!chunk || Number.isNaN(inputWritten) || reader.at !== bytes.length) return decode(AttachResponseSchema, bytes);
  const value = { $typeName: "netclode.v1.Output", endOffset: BigInt(chunk.offset), data: chunk.data } as const;
  return {
    $typeName: "netclode.v1.AttachResponse",
    frame: { case: "output", value },
    inputWritten: BigInt(inputWritten),
  };
}

function encodeChunk(tag: number, offset: number, data: Uint8Array, trailer: number[]): Uint8Array {
  const fields = withVarint([OFFSET_TAG], offset);
  fields.push(DATA_TAG);
  withVarint(fields, data.length);
  const head = withVarint([tag], fields.length + data.length).concat(fields);
  const bytes = new Uint8Array(head.length + data.length + trailer.length);
  bytes.set(head);
  bytes.set(data, head.length);
  bytes.set(trailer, head.length + data.length);
  return bytes;
}

function withVarint(bytes: number[], value: number): number[] {
  let rest = value;
  for (; rest >= 0x80; rest = Math.floor(rest / 0x80)) bytes.push((rest % 0x80) | 0x80);
  bytes.push(rest);
  return bytes;
}

/** Undefined unless the frame is laid out exactly as `encodeChunk` does it. */
function readChunk(reader: Reader): { offset: number; data: Uint8Array; end: number } | undefined {
  const length = reader.field(reader.bytes[0] ?? 0);
  const end = reader.at + length;
  const offset = reader.field(OFFSET_TAG);
  const dataLength = reader.field(DATA_TAG);
  if (Number.isNaN(offset) || reader.at + dataLength !== end || end > reader.bytes.length) return undefined;
  reader.at = end;
  return { offset, data: reader.bytes.subarray(end - dataLength, end), end };
}

class Reader {
  at = 0;

  constructor(readonly bytes: Uint8Array) {}

  /** The varint after `tag`, or NaN if something else comes next. */
  field(tag: number): number {
    if (this.bytes[this.at++] !== tag) return Number.NaN;
    for (let value = 0, scale = 1; scale < MAX_VARINT && this.at < this.bytes.length; scale *= 0x80) {
      const byte = this.bytes[this.at++] as number;
      value += (byte & 0x7f) * scale;
      if (byte < 0x80) return value;
    }
    return Number.NaN;
  }
}
