// The body of a request that the Connect library serves. The library gets only whole messages that are valid.
//
// If the library read the body itself, it would report a binary message that it cannot parse as an "internal" error,
// and there would be no way to learn how many bytes it holds.
import { Http2ServerRequest, type Http2Session } from "node:http2";
import { type DescMessage, type DescMethod, fromJsonString } from "@bufbuild/protobuf";
import { contentTypeUnaryRegExp } from "@connectrpc/connect/protocol-connect";
import { messageOf, NetclodeError } from "#lib/base/errors.js";
import { printable } from "#lib/base/printable.js";
import { abortable } from "#lib/base/waiting.js";
import { MAX_MESSAGE_BYTES } from "#proto/limits.js";
import { EnvelopeDecoder, encodeEnvelope } from "../envelope.js";
import { decode } from "../stream.js";
import type { Metered } from "./buffer-meter.js";
import type { HttpRequest } from "./http-handler.js";

export class RequestBody implements Metered {
  onTraffic: (() => void) | undefined;
  readonly connection: Http2Session | undefined;
  /** The bytes that have been read and are still in memory: a part of a stream's message, or all of a unary one. */
  private readBytes = 0;
  private hasStartedReading = false;
  private readonly contentType: string;

  constructor(
    private readonly request: HttpRequest,
    private readonly method: DescMethod,
  ) {
    this.contentType = request.headers["content-type"] ?? "";
    this.connection = request instanceof Http2ServerRequest ? request.stream.session : undefined;
  }

  get heldBytes(): number {
    const { request } = this;
    const inStream = request instanceof Http2ServerRequest ? request.stream.readableLength : 0;
    // Until reading starts, no event tells of arriving bytes. Counting one extra byte makes the meter keep checking.
    return this.readBytes + request.readableLength + inStream + (this.hasStartedReading ? 0 : 1);
  }

  /** Yields one message at a time, framed as it came. Reading starts at the first `next`, and ends with `signal`. */
  async *messages(signal: AbortSignal): AsyncGenerator<Uint8Array, void> {
    this.hasStartedReading = true;
    if (contentTypeUnaryRegExp.test(this.contentType)) yield await this.readBare(signal);
    else yield* this.readEnveloped(signal);
  }

  /** Throws away whatever else arrives. */
  discard(): void {
    this.hasStartedReading = true;
    // A whole request stays in memory for as long as its response does.
    if (!this.request.readableEnded) this.readBytes = 0;
    this.request.removeAllListeners("readable").resume();
  }

  /** In the Connect protocol, the body of a unary request is one message with no envelope. */
  private async readBare(signal: AbortSignal): Promise<Uint8Array> {
    const chunks: Buffer[] = [];
    for await (const chunk of this.chunks(signal)) {
      this.readBytes += chunk.length;
      if (this.readBytes > MAX_MESSAGE_BYTES) {
        throw new NetclodeError("limit", `The request is over the limit of ${MAX_MESSAGE_BYTES} bytes.`);
      }
      chunks.push(chunk);
    }
    const message = Buffer.concat(chunks);
    this.checkMessage(message);
    return message;
  }

  private async *readEnveloped(signal: AbortSignal): AsyncGenerator<Uint8Array, void> {
    const messages: Uint8Array[] = [];
    const decoder = new EnvelopeDecoder(
      {
        message: (message) => messages.push(message),
        end() {
          throw new NetclodeError("invalid", "Only a response may hold an end-of-stream frame.");
        },
      },
      Buffer.allocUnsafe,
    );
    for await (const chunk of this.chunks(signal)) {
      decoder.push(chunk);
      this.readBytes = this.method.methodKind === "unary" ? this.readBytes + chunk.length : decoder.heldBytes;
      for (const message of messages.splice(0)) {
        this.checkMessage(message);
        yield encodeEnvelope(message, Buffer.allocUnsafe);
      }
    }
    if (decoder.isInsideEnvelope) throw new NetclodeError("invalid", "The request ended inside a frame.");
  }

  private async *chunks(signal: AbortSignal): AsyncGenerator<Buffer, void> {
    // The iterator is never closed, since that would destroy the request before its answer has gone out.
    const chunks: AsyncIterator<Buffer> = this.request[Symbol.asyncIterator]();
    while (true) {
      const { done, value } = await abortable(chunks.next(), signal);
      if (done) return;
      this.onTraffic?.();
      yield value;
    }
  }

  private checkMessage(message: Uint8Array): void {
    if (/^[^;]*json/i.test(this.contentType)) checkJson(this.method.input, message);
    else decode(this.method.input, message);
  }
}

function checkJson(schema: DescMessage, message: Uint8Array): void {
  try {
    fromJsonString(schema, new TextDecoder().decode(message), { ignoreUnknownFields: true });
  } catch (error) {
    throw new NetclodeError("invalid", `A message is not a valid ${schema.name}: ${printable(messageOf(error))}`);
  }
}
