// A streaming call over a WebSocket, for browsers and for proxies that speak only HTTP/1.1.
//
// The socket's path is the method's. The client's first frame is the text `{"token": "..."}`. Every other
// frame is binary and holds Connect envelopes; the client half-closes with an end-of-stream envelope.
import { NetclodeError } from "#lib/base/errors.js";
import { KIB } from "#proto/limits.js";
import { Channel } from "./channel.js";
import { EnvelopeDecoder, encodeEnd, encodeEnvelope } from "./envelope.js";

const MAX_BUFFERED_BYTES = 512 * KIB;
/** Browsers have no drain event, so a full socket is checked this often. */
const DRAIN_CHECK_MS = 20;
const allocate = (size: number): Uint8Array => new Uint8Array(size);

/** What a browser's WebSocket and that of the `ws` package have in common, and what the latter adds. */
export interface Socket {
  binaryType: string;
  readonly bufferedAmount: number;
  send(data: Uint8Array<ArrayBuffer> | string, sent?: () => void): void;
  close(): void;
  addEventListener(type: "message", listener: (event: { data: unknown }) => void): void;
  addEventListener(type: "open" | "close" | "error", listener: (event: object) => void): void;
  pause?(): void;
  resume?(): void;
  terminate?(): void;
}

export class WebSocketChannel extends Channel {
  private readonly decoder = new EnvelopeDecoder(
    { message: (message) => this.received(message), end: (error) => this.onEnd(error) },
    allocate,
  );

  /** `socket` is open, and the frame with the token has already been sent or read. */
  constructor(
    private readonly socket: Socket,
    side: "client" | "server",
  ) {
    super(side);
    socket.binaryType = "arraybuffer";
    this.signal.addEventListener("abort", () => this.decoder.release());
    socket.addEventListener("message", ({ data }) => {
      if (this.signal.aborted) return;
      try {
        if (typeof data === "string") throw new NetclodeError("invalid", "Only the first frame may be text.");
        this.decoder.push(new Uint8Array(data as ArrayBuffer));
      } catch (error) {
        this.refuse(NetclodeError.from(error));
      }
    });
    const onGone = (): void => this.lost(new NetclodeError("unavailable", "The connection was lost."));
    socket.addEventListener("close", onGone);
    socket.addEventListener("error", onGone);
  }

  /** Waits for `socket` to open, and presents the token. */
  static connect(socket: Socket, token: string): Promise<WebSocketChannel> {
    return new Promise((resolve, reject) => {
      socket.addEventListener("error", (event) => {
        reject(new NetclodeError("unavailable", "message" in event ? String(event.message) : "The connection failed."));
      });
      socket.addEventListener("open", () => {
        socket.send(JSON.stringify({ token }));
        resolve(new WebSocketChannel(socket, "client"));
      });
    });
  }

  get unsentBytes(): number {
    return this.socket.bufferedAmount;
  }

  override get heldBytes(): number {
    return super.heldBytes + this.decoder.heldBytes;
  }

  protected write(message: Uint8Array): boolean {
    const envelope = encodeEnvelope(message, allocate) as Uint8Array<ArrayBuffer>;
    if (this.socket.bufferedAmount + envelope.length < MAX_BUFFERED_BYTES) {
      this.socket.send(envelope);
      return true;
    }
    this.socket.send(envelope, () => queueMicrotask(() => this.hasDrained()));
    // A socket without `pause` is a browser's, which never calls the callback above.
    if (!this.socket.pause) this.checkDrain();
    return false;
  }

  protected writeEnd(error: NetclodeError | undefined): void {
    // The client closes once it has read the status, so that a slow reader loses nothing.
    this.socket.send(encodeEnd(error, allocate) as Uint8Array<ArrayBuffer>);
  }

  protected setReading(isReading: boolean): void {
    if (isReading) this.socket.resume?.();
    else this.socket.pause?.();
  }

  protected destroy(): void {
    if (this.socket.terminate) this.socket.terminate();
    else this.socket.close();
  }

  private onEnd(error: NetclodeError | undefined): void {
    if (this.side === "server") {
      this.receivedEnd();
      return;
    }
    this.receivedEnd(error);
    this.socket.resume?.();
    this.socket.close();
  }

  private checkDrain(): void {
    setTimeout(() => {
      if (this.socket.bufferedAmount < MAX_BUFFERED_BYTES) this.hasDrained();
      else if (!this.signal.aborted) this.checkDrain();
    }, DRAIN_CHECK_MS);
  }
}
