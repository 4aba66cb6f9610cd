// Keeps a client's HTTP/2 session from ever waiting for a write, so that it always reads.
//
// This prevents the deadlock that read-ahead.ts describes in another way: the client never has more on its way than the
// kernel buffers. The session can then use its socket directly, which makes an echo quicker. The price is that only
// `MAX_UNREAD_BYTES` leave in each round trip, so it suits a near peer, and no transfers.
import { EventEmitter } from "node:events";
import type { Http2Session, Http2Stream } from "node:http2";
import { KIB } from "#proto/limits.js";

/** By default, Linux buffers at least twice this much for a TCP connection or a Unix socket. */
const MAX_UNREAD_BYTES = 64 * KIB;
/** The kernel charges nearly this much for each write to a Unix socket, besides its bytes. */
const WRITE_OVERHEAD_BYTES = KIB;

/** The sending half of a call: an HTTP/2 stream itself, or a `PacedStream`. */
export interface Outlet {
  /** The bytes that have not left this process. */
  readonly writableLength: number;
  write(data: Uint8Array): void;
  end(): void;
  on(event: "drain", listener: () => void): void;
}

/** Counts what a session's peer may not have read yet. The answer to a ping shows that it has read all before that. */
export class WritePacer {
  private unreadBytes = 0;
  /** The part of `unreadBytes` that the kernel has. Only that is sure to be ahead of the next ping. */
  private sentBytes = 0;
  private isPinging = false;
  /** In the order in which they get their next turn. */
  private readonly waiting = new Set<PacedStream>();

  constructor(private readonly session: Http2Session) {}

  /** How large a write may be now. */
  get roomBytes(): number {
    return MAX_UNREAD_BYTES - WRITE_OVERHEAD_BYTES - this.unreadBytes;
  }

  /** Counts a write, and returns its cost. That must be passed to `noteSent` once it has left or has been dropped. */
  charge(bytes: number): number {
    const cost = bytes + WRITE_OVERHEAD_BYTES;
    this.unreadBytes += cost;
    return cost;
  }

  noteSent(cost: number): void {
    this.sentBytes += cost;
    this.pingIfDue();
  }

  /** Has `stream` flushed when there is room again. */
  waitForRoom(stream: PacedStream): void {
    this.waiting.add(stream);
  }

  private pingIfDue(): void {
    const { session, sentBytes } = this;
    if (this.isPinging || sentBytes < MAX_UNREAD_BYTES / 2 || session.destroyed) return;
    this.isPinging = true;
    // A session that is connecting or closing refuses to ping. The count then starts afresh, so that no call hangs.
    session.ping(() => {
      this.isPinging = false;
      this.sentBytes -= sentBytes;
      this.unreadBytes -= sentBytes;
      for (const stream of [...this.waiting]) {
        if (this.roomBytes <= 0) break;
        this.waiting.delete(stream);
        stream.flush();
      }
      this.pingIfDue();
    });
  }
}

/** Writes to a stream as fast as the pacer allows. The caller bounds the queue, by `writableLength`. */
export class PacedStream extends EventEmitter implements Outlet {
  writableLength = 0;
  private readonly queue: Uint8Array[] = [];
  /** The cost of the writes that the stream has not completed. */
  private pendingCost = 0;
  private isEnding = false;
  private isClosed = false;

  constructor(
    private readonly stream: Http2Stream,
    private readonly pacer: WritePacer,
  ) {
    super();
    // A stream that is destroyed before it has connected never completes its writes.
    stream.once("close", () => {
      this.isClosed = true;
      this.queue.length = 0;
      this.writableLength = 0;
      pacer.noteSent(this.pendingCost);
    });
  }

  write(data: Uint8Array): void {
    if (this.isClosed) return;
    this.queue.push(data);
    this.writableLength += data.length;
    this.flush();
  }

  end(): void {
    this.isEnding = true;
    this.flush();
  }

  flush(): void {
    const { stream, pacer, queue } = this;
    // Node ends the sending half itself when the peer has finished the call. A write would then lose the response.
    if (stream.writableEnded || stream.destroyed) return;
    while (queue[0] && pacer.roomBytes > 0) {
      const data = queue[0];
      const { roomBytes } = pacer;
      if (data.length <= roomBytes) {
        queue.shift();
        this.send(data);
      } else {
        queue[0] = data.subarray(roomBytes);
        this.send(data.subarray(0, roomBytes));
      }
    }
    if (queue.length > 0) pacer.waitForRoom(this);
    else if (this.isEnding) stream.end();
  }

  private send(data: Uint8Array): void {
    const cost = this.pacer.charge(data.length);
    this.pendingCost += cost;
    this.stream.write(data, () => {
      if (this.isClosed) return;
      this.pendingCost -= cost;
      this.writableLength -= data.length;
      this.pacer.noteSent(cost);
      if (this.writableLength === 0) this.emit("drain");
    });
  }
}
