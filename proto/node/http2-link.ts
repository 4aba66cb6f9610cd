// A Connect stream, in its binary encoding, straight on an HTTP/2 stream.
import type { ClientHttp2Stream, Http2Stream, ServerHttp2Stream } from "node:http2";
import { contentTypeStreamProto } from "@connectrpc/connect/protocol-connect";
import { NetclodeError } from "../errors.js";
import { KIB } from "../limits.js";
import { EnvelopeDecoder, encodeEnd, encodeEnvelope } from "../wire/envelope.js";
import { Link } from "../wire/link.js";
import { fromConnectError } from "../wire/status.js";
import { connectionLost, httpError } from "./http2-unary.js";

/** More than Node's default, so that the next write is ready when the last one completes. */
const MAX_BUFFERED_BYTES = 256 * KIB;
/** How long a refused peer gets to read why. */
const LINGER_MS = 10_000;

export const STREAM_HEADERS = { "content-type": contentTypeStreamProto, "connect-protocol-version": "1" };

export class Http2Link extends Link {
  private constructor(
    private readonly stream: Http2Stream,
    side: "client" | "server",
  ) {
    super(side);
    const decoder = new EnvelopeDecoder(
      { message: (message) => this.received(message), end: (error) => this.onEndEnvelope(error) },
      Buffer.allocUnsafe,
    );
    stream.on("data", (chunk: Buffer) => {
      if (this.signal.aborted) return;
      try {
        decoder.push(chunk);
      } catch (error) {
        this.refuse(NetclodeError.from(error));
      }
    });
    const onGone = (error?: Error): void => this.lost(connectionLost(error));
    stream.on("drain", () => this.hasDrained());
    stream.on("error", onGone);
    stream.on("close", onGone);
    // A client may still have the rest of a whole response to read when its own half is reset.
    if (side === "server") stream.on("aborted", onGone);
    stream.on("end", () => {
      // Node also ends the readable side of a stream that was reset or whose connection has gone.
      if (side === "client" || stream.closed || stream.destroyed) this.drop(onGone);
      else if (decoder.isInsideEnvelope) this.refuse(new NetclodeError("invalid", "The request ended inside a frame."));
      else this.receivedEnd();
    });
  }

  static client(stream: ClientHttp2Stream): Http2Link {
    const link = new Http2Link(stream, "client");
    stream.once("response", (headers) => {
      const status = headers[":status"] ?? 0;
      if (status === 200 && headers["content-type"] === contentTypeStreamProto) return;
      link.abort(fromConnectError(httpError(status)));
    });
    return link;
  }

  static server(stream: ServerHttp2Stream): Http2Link {
    if (!stream.closed && !stream.destroyed) stream.respond({ ":status": 200, "content-type": contentTypeStreamProto });
    return new Http2Link(stream, "server");
  }

  get unsentBytes(): number {
    return this.stream.writableLength;
  }

  protected write(message: Uint8Array): boolean {
    this.stream.write(encodeEnvelope(message, Buffer.allocUnsafe));
    return this.stream.writableLength < MAX_BUFFERED_BYTES;
  }

  protected writeEnd(error: NetclodeError | undefined): void {
    if (this.side === "client") {
      this.stream.end();
      return;
    }
    // The stream stays open until the client half-closes: a reset could overtake what a slow client has not read.
    this.stream.end(encodeEnd(error, Buffer.allocUnsafe));
    if (!error) return;
    const linger = setTimeout(() => this.destroy(), LINGER_MS).unref();
    this.stream.once("close", () => clearTimeout(linger));
  }

  protected setReading(isReading: boolean): void {
    if (isReading || this.signal.aborted) this.stream.resume();
    else this.stream.pause();
  }

  protected destroy(): void {
    // close() would first end the stream cleanly, which the peer takes for a half-close. This sends only a reset.
    this.stream.destroy(new Error("The call was given up."));
  }

  private drop(onGone: () => void): void {
    if (this.signal.aborted) return;
    onGone();
    this.destroy();
  }

  private onEndEnvelope(error: NetclodeError | undefined): void {
    if (this.side === "server") throw new NetclodeError("invalid", "Only a response may hold an end-of-stream frame.");
    this.receivedEnd(error);
    this.stream.resume();
  }
}
