// Connect's stream framing: a flag byte, a 32-bit length, then the message.
import { Code, ConnectError } from "@connectrpc/connect";
import { endStreamFlag, endStreamFromJson, endStreamToJson } from "@connectrpc/connect/protocol-connect";
import { NetclodeError } from "#lib/base/errors.js";
import { MAX_MESSAGE_BYTES } from "#proto/limits.js";
import { fromConnectError, toConnectError } from "./status.js";

export const ENVELOPE_HEADER_BYTES = 5;

/** Node passes `Buffer.allocUnsafe`, which is several times faster than a zeroed array. */
export type Allocate = (size: number) => Uint8Array;

export function encodeEnvelope(message: Uint8Array, allocate: Allocate, flags = 0): Uint8Array {
  const { length } = message;
  const envelope = allocate(ENVELOPE_HEADER_BYTES + length);
  envelope[0] = flags;
  envelope[1] = length >>> 24;
  envelope[2] = length >>> 16;
  envelope[3] = length >>> 8;
  envelope[4] = length;
  envelope.set(message, ENVELOPE_HEADER_BYTES);
  return envelope;
}

/** The last envelope of a response, which carries the call's status. */
export function encodeEnd(error: NetclodeError | undefined, allocate: Allocate): Uint8Array {
  const json = error ? endStreamToJson(new Headers(), toConnectError(error), undefined) : {};
  return encodeEnvelope(new TextEncoder().encode(JSON.stringify(json)), allocate, endStreamFlag);
}

function decodeEnd(body: Uint8Array): NetclodeError | undefined {
  // A call that succeeds ends with `{}`. That is recognised here, because the library would create a `Headers`, and
  // the first of those takes tens of milliseconds.
  if (body.length === 2 && body[0] === 0x7b && body[1] === 0x7d) return undefined;
  try {
    const { error } = endStreamFromJson(body);
    return error && fromConnectError(error);
  } catch (error) {
    return fromConnectError(ConnectError.from(error, Code.Internal));
  }
}

export interface EnvelopeListener {
  message(message: Uint8Array): void;
  end(error: NetclodeError | undefined): void;
}

/** Splits bytes into envelopes without awaiting. A message that arrives in one piece is not copied. */
export class EnvelopeDecoder {
  private readonly header = new Uint8Array(ENVELOPE_HEADER_BYTES);
  private readonly headerView = new DataView(this.header.buffer);
  private headerFilled = 0;
  private body: Uint8Array | undefined;
  private bodyFilled = 0;

  constructor(
    private readonly listener: EnvelopeListener,
    private readonly allocate: Allocate,
  ) {}

  get isInsideEnvelope(): boolean {
    return this.headerFilled > 0;
  }

  /** The memory taken by a message that has partly arrived. */
  get heldBytes(): number {
    return this.body?.length ?? 0;
  }

  /** Frees a message that has partly arrived. The decoder must not be used afterwards. */
  release(): void {
    this.body = undefined;
  }

  /** Throws on an envelope that is oversized or has unknown flags. The decoder must not be used after that. */
  push(chunk: Uint8Array): void {
    let at = 0;
    while (at < chunk.length) {
      while (this.headerFilled < ENVELOPE_HEADER_BYTES && at < chunk.length) {
        this.header[this.headerFilled] = chunk[at] as number;
        this.headerFilled++;
        at++;
      }
      if (this.headerFilled < ENVELOPE_HEADER_BYTES) return;
      const length = this.checkedLength();
      const part = chunk.subarray(at, at + length - this.bodyFilled);
      at += part.length;
      if (part.length === length) {
        this.deliver(part);
        continue;
      }
      this.body ??= this.allocate(length);
      this.body.set(part, this.bodyFilled);
      this.bodyFilled += part.length;
      if (this.bodyFilled === length) this.deliver(this.body);
    }
  }

  private checkedLength(): number {
    const flags = this.header[0];
    if (flags !== 0 && flags !== endStreamFlag) {
      throw new NetclodeError("invalid", `A frame has the flags ${flags}. Send Connect envelopes, uncompressed.`);
    }
    const length = this.headerView.getUint32(1);
    if (length > MAX_MESSAGE_BYTES) {
      throw new NetclodeError("limit", `A frame of ${length} bytes is over the limit of ${MAX_MESSAGE_BYTES}.`);
    }
    return length;
  }

  private deliver(body: Uint8Array): void {
    this.headerFilled = 0;
    this.bodyFilled = 0;
    this.body = undefined;
    if (this.header[0] === endStreamFlag) this.listener.end(decodeEnd(body));
    else this.listener.message(body);
  }
}
