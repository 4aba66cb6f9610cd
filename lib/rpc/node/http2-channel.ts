// A Connect stream, in its binary encoding, straight on an HTTP/2 stream.
import {
  type ClientHttp2Stream,
  constants,
  type Http2Session,
  type Http2Stream,
  type ServerHttp2Stream,
} from "node:http2";
import { contentTypeStreamProto } from "@connectrpc/connect/protocol-connect";
import { NetclodeError } from "#lib/base/errors.js";
import { KIB } from "#proto/limits.js";
import { Channel } from "../channel.js";
import { EnvelopeDecoder, encodeEnd, encodeEnvelope } from "../envelope.js";
import { fromConnectError } from "../status.js";
import { connectionLost, httpError } from "./http2-unary.js";
import { outsideParser } from "./outside-parser.js";
import type { Outlet } from "./write-pacer.js";

/** More than Node's default, so that the next write is ready when the last one completes. */
const MAX_BUFFERED_BYTES = 256 * KIB;
/** How long a client gets to read the error that ended its call, before the stream is reset. */
const LINGER_MS = 10_000;

export const STREAM_HEADERS = { "content-type": contentTypeStreamProto, "connect-protocol-version": "1" };

/**
 * Drops a call whose client has not read its status. As in gRPC, the reset has a code of its own for a limit.
 *
 * Call it from a timer, for the reason that `outsideParser` gives.
 */
export function resetStream(stream: Http2Stream, error: NetclodeError): void {
  if (error.reason === "limit") stream.close(constants.NGHTTP2_ENHANCE_YOUR_CALM);
  stream.destroy(error);
}

/** Gives the client of a failed call some time to read the error and close the stream. */
export function resetUnlessClosedSoon(stream: Http2Stream, error: NetclodeError): void {
  const timer = setTimeout(() => resetStream(stream, error), LINGER_MS).unref();
  stream.once("close", () => clearTimeout(timer));
}

export class Http2Channel extends Channel {
  private readonly decoder = new EnvelopeDecoder(
    { message: (message) => this.received(message), end: (error) => this.onEndEnvelope(error) },
    Buffer.allocUnsafe,
  );
  private hasResponse = false;
  private isGivenUp = false;
  /**
   * Node reports a response's headers a tick late, and so after the data that came in the same read. That data waits
   * here, since it may be a proxy's error page.
   */
  private readonly earlyChunks: Buffer[] = [];

  private constructor(
    private readonly stream: Http2Stream,
    private readonly outlet: Outlet,
    side: "client" | "server",
  ) {
    super(side);
    const { decoder } = this;
    this.signal.addEventListener("abort", () => decoder.release());
    stream.on("data", (chunk: Buffer) => {
      if (side === "client" && !this.hasResponse) this.earlyChunks.push(chunk);
      else this.onData(chunk);
    });
    const onGone = (error?: Error): void => this.lost(this.causeOfLoss(error));
    outlet.on("drain", () => this.hasDrained());
    stream.on("error", onGone);
    stream.on("close", onGone);
    // A client ignores "aborted": when its sending half is reset, it may still have a complete response to read.
    if (side === "server") stream.on("aborted", onGone);
    stream.on("end", () => {
      // Node also ends the readable side of a stream that was reset or whose connection has gone.
      if (side === "client" || stream.closed || stream.destroyed) this.onBrokenEnd();
      else if (decoder.isInsideEnvelope) this.refuse(new NetclodeError("invalid", "The request ended inside a frame."));
      else this.receivedEnd();
    });
  }

  static client(stream: ClientHttp2Stream, outlet: Outlet = stream): Http2Channel {
    const channel = new Http2Channel(stream, outlet, "client");
    stream.once("response", (headers) => {
      channel.hasResponse = true;
      const status = headers[":status"] ?? 0;
      const isConnect = status === 200 && headers["content-type"] === contentTypeStreamProto;
      if (!isConnect) channel.abort(fromConnectError(httpError(status)));
      for (const chunk of channel.earlyChunks.splice(0)) channel.onData(chunk);
    });
    return channel;
  }

  static server(stream: ServerHttp2Stream): Http2Channel {
    if (!stream.closed && !stream.destroyed) stream.respond({ ":status": 200, "content-type": contentTypeStreamProto });
    return new Http2Channel(stream, stream, "server");
  }

  get unsentBytes(): number {
    return this.outlet.writableLength;
  }

  override get heldBytes(): number {
    const inStream = this.isGivenUp || this.stream.destroyed ? 0 : this.stream.readableLength;
    return super.heldBytes + this.decoder.heldBytes + inStream;
  }

  get connection(): Http2Session | undefined {
    return this.stream.session;
  }

  protected write(message: Uint8Array): boolean {
    this.outlet.write(encodeEnvelope(message, Buffer.allocUnsafe));
    return this.outlet.writableLength < MAX_BUFFERED_BYTES;
  }

  protected writeEnd(error: NetclodeError | undefined): void {
    if (this.side === "client") {
      this.outlet.end();
      return;
    }
    // The stream stays open until the client half-closes: a reset could overtake what a slow client has not read.
    this.stream.end(encodeEnd(error, Buffer.allocUnsafe));
    if (error) resetUnlessClosedSoon(this.stream, error);
  }

  protected setReading(isReading: boolean): void {
    if (isReading || this.signal.aborted) this.stream.resume();
    else this.stream.pause();
  }

  protected destroy(): void {
    // close() would first end the stream cleanly, which the peer takes for a half-close. This sends only a reset.
    this.isGivenUp = true;
    outsideParser(() => this.stream.destroy(new Error("The call was given up.")));
  }

  private onData(chunk: Buffer): void {
    if (this.signal.aborted) return;
    try {
      this.decoder.push(chunk);
      this.reportTraffic();
    } catch (error) {
      this.refuse(NetclodeError.from(error));
    }
  }

  private causeOfLoss(error: Error | undefined): NetclodeError {
    // Before a response, Node sends the same code when it is briefly short of memory, and a retry may help.
    if (!this.hasResponse || this.stream.rstCode !== constants.NGHTTP2_ENHANCE_YOUR_CALM) return connectionLost(error);
    return new NetclodeError(
      "limit",
      "The control plane's buffers were full, so it ended this call, whose data nothing was reading. " +
        "Run fewer transfers at once.",
    );
  }

  /** The incoming data has ended, but not in the way that the protocol ends a call. */
  private onBrokenEnd(): void {
    if (this.signal.aborted) return;
    this.lost(this.causeOfLoss(undefined));
    this.destroy();
  }

  private onEndEnvelope(error: NetclodeError | undefined): void {
    if (this.side === "server") throw new NetclodeError("invalid", "Only a response may hold an end-of-stream frame.");
    this.receivedEnd(error);
    this.stream.resume();
  }
}
