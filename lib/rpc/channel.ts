// One end of a streaming call, as undecoded messages.
//
// Connect's own streams are async iterators, and each layer of those delays every keystroke. A channel speaks the
// same protocol but hands a message on in the tick in which it arrives.
//
// This class holds the queue and the state of the call. A subclass ties it to a transport: it implements the abstract
// members, and reports what happens through `received`, `receivedEnd`, `lost` and `hasDrained`.
import { NetclodeError } from "#lib/base/errors.js";
import { Deferred } from "#lib/base/waiting.js";
import { KIB } from "#proto/limits.js";

/** Unread messages beyond this make the channel stop reading, which holds the sender back. */
const READ_AHEAD_BYTES = 256 * KIB;
/** What an unread message counts for besides its bytes, so that empty ones are bounded too. */
const MESSAGE_OVERHEAD_BYTES = 128;
/** A first message up to this size is left out of `heldBytes`, as part of the fixed cost of any call. */
const LARGE_FIRST_BYTES = 8 * KIB;
/** Holding no more than this is part of that fixed cost too. So a keystroke does not wake the meter. */
const UNREPORTED_BYTES = KIB;

export interface ChannelListener<Message = Uint8Array> {
  /** If this throws, the call fails with that error. */
  message(message: Message): void;
  /** Nothing more will arrive. Without an error, a client has half-closed or a server has succeeded. */
  end(error?: NetclodeError): void;
}

export abstract class Channel {
  private readonly controller = new AbortController();
  /** Aborts when the call is over for any reason, even while messages wait to be read. */
  readonly signal: AbortSignal = this.controller.signal;
  private readonly unread: Uint8Array[] = [];
  private unreadBytes = 0;
  /** A server keeps a call's first message until the end. This is its size, or zero if it is small. */
  private largeFirstBytes: number | undefined;
  /** Set once the peer's last message has arrived. */
  private outcome: { error: NetclodeError | undefined } | undefined;
  private listener: ChannelListener | undefined;
  private isPaused = false;
  private isReading = true;
  private hasEnded = false;
  private drain: Deferred | undefined;
  /** Called when bytes have come or been sent, for a server that watches `heldBytes`. */
  onTraffic: (() => void) | undefined;

  constructor(protected readonly side: "client" | "server") {}

  /** The bytes that were passed to `send` but have not left this process. */
  abstract readonly unsentBytes: number;
  /** Returns false when the caller should await `drained()` before it sends more. */
  protected abstract write(message: Uint8Array): boolean;
  /** A client half-closes; a server sends the call's status. Called at most once. */
  protected abstract writeEnd(error: NetclodeError | undefined): void;
  protected abstract setReading(isReading: boolean): void;
  /** Drops the call at once, with whatever has not been sent. */
  protected abstract destroy(): void;

  /** The bytes of this call that wait in this process, in both directions. */
  get heldBytes(): number {
    return this.unreadBytes + this.unsentBytes + (this.largeFirstBytes ?? 0);
  }

  /** Returns false when the caller should await `drained()`. After the end, messages are dropped. */
  send(message: Uint8Array): boolean {
    if (this.hasEnded || this.signal.aborted) return false;
    const hasRoom = this.write(message);
    this.reportTraffic();
    if (!hasRoom) this.drain ??= new Deferred();
    return hasRoom;
  }

  /** Resolves when there is room to send, and rejects when the call is over. */
  drained(): Promise<void> {
    if (this.signal.aborted) return Promise.reject(this.signal.reason);
    return this.drain?.promise ?? Promise.resolve();
  }

  /** A client half-closes and goes on reading. A server finishes the call, with `error` as its status. */
  end(error?: NetclodeError): void {
    if (this.hasEnded || this.signal.aborted) return;
    this.hasEnded = true;
    this.writeEnd(error);
    if (this.side === "server") this.discard(error ?? new NetclodeError("canceled", "The call has ended."));
  }

  /** Gives the call up. The peer sees a broken stream, and this end's reader sees `error`. */
  abort(error: NetclodeError = new NetclodeError("canceled", "The call was canceled.")): void {
    if (!this.signal.aborted) this.destroy();
    this.discard(error);
  }

  /** Ends the call because the peer broke the protocol, telling it why where that is possible. */
  refuse(error: NetclodeError): void {
    if (this.side === "server") this.end(error);
    else this.abort(error);
  }

  /** Hands each message to `listener`, starting with those that have waited. */
  listen(listener: ChannelListener): void {
    this.listener = listener;
    this.resume();
  }

  /** The next message, or undefined at a clean end. For one reader at a time, in place of `listen`. */
  next(): Promise<Uint8Array | undefined> {
    return new Promise((resolve, reject) => {
      this.listen({
        message: (message) => {
          this.listener = undefined;
          resolve(message);
        },
        end: (error) => {
          if (error) reject(error);
          else resolve(undefined);
        },
      });
    });
  }

  pause(): void {
    this.isPaused = true;
  }

  resume(): void {
    this.isPaused = false;
    this.flush();
  }

  protected received(message: Uint8Array): void {
    if (this.outcome) return;
    if (this.side === "server") this.largeFirstBytes ??= message.length > LARGE_FIRST_BYTES ? message.length : 0;
    this.unread.push(message);
    this.unreadBytes += message.length + MESSAGE_OVERHEAD_BYTES;
    this.reportTraffic();
    this.flush();
  }

  /** Call it whenever `heldBytes` may have risen. */
  protected reportTraffic(): void {
    if (this.onTraffic && this.heldBytes > UNREPORTED_BYTES) this.onTraffic();
  }

  /** The peer has sent its last message. For a client that is the end of the call. */
  protected receivedEnd(error?: NetclodeError): void {
    if (this.outcome) return;
    this.outcome = { error };
    if (this.side === "client") {
      this.end();
      this.close(error ?? new NetclodeError("canceled", "The call has ended."));
    }
    this.flush();
  }

  /** The connection has gone. Messages that arrived before can still be read. */
  protected lost(error: NetclodeError): void {
    this.outcome ??= { error };
    this.close(error);
    this.flush();
  }

  protected hasDrained(): void {
    this.drain?.resolve();
    this.drain = undefined;
  }

  /** Ends the call and drops the unread messages. If there were any, the reader gets `error` and not a clean end. */
  private discard(error: NetclodeError): void {
    if (this.unread.length > 0) this.outcome = { error };
    this.unread.length = 0;
    this.unreadBytes = 0;
    this.lost(error);
  }

  private close(error: NetclodeError): void {
    this.drain?.reject(error);
    this.controller.abort(error);
  }

  /** Delivers the unread messages and then the end, and pauses or resumes the transport by how much is left. */
  private flush(): void {
    while (this.listener && !this.isPaused && this.unread.length > 0) {
      const message = this.unread.shift() as Uint8Array;
      this.unreadBytes -= message.length + MESSAGE_OVERHEAD_BYTES;
      try {
        this.listener.message(message);
      } catch (error) {
        this.refuse(NetclodeError.from(error));
      }
    }
    const shouldRead = this.unreadBytes < READ_AHEAD_BYTES;
    if (shouldRead !== this.isReading) {
      this.isReading = shouldRead;
      this.setReading(shouldRead);
    }
    const { listener, outcome } = this;
    if (listener && outcome && this.unread.length === 0) {
      this.listener = undefined;
      listener.end(outcome.error);
    }
  }
}
