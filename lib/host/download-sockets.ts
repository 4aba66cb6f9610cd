// Sockets that pass a download on cheaply. Each reads into one buffer again and again, where a stream would allocate
// one for each read.
import { connect, type NetConnectOpts, type Socket } from "node:net";
import { KIB, MIB } from "#proto/limits.js";

/** A socket's buffer grows when a read fills it, so one that carries little costs little. */
const SMALL_BYTES = 4 * KIB;
const MEDIUM_BYTES = 64 * KIB;
/** This size makes a download about a fifth faster than the medium one, but only a few sockets can have it. */
const LARGE_BYTES = MIB;
const MAX_LARGE_BUFFERS = 32;

export class DownloadSockets {
  private largeBuffers = 0;

  /**
   * Opens a socket that is good only for `joinSockets` with `to`. It emits no "data". Instead `onData` sees each chunk,
   * which it must not keep.
   */
  connectFor(to: Socket, options: NetConnectOpts, onData?: (chunk: Buffer) => void): Socket {
    let buffer: Buffer = Buffer.allocUnsafeSlow(SMALL_BYTES);
    const callback = (length: number): boolean => {
      const chunk = buffer.subarray(0, length);
      if (length === buffer.length) buffer = this.grow(buffer, socket);
      onData?.(chunk);
      let isWaiting = false;
      to.write(chunk, () => {
        if (isWaiting) socket.resume();
      });
      // Nothing more may be read into the buffer until all of it has been sent.
      isWaiting = to.writableLength > 0;
      return !isWaiting;
    };
    const socket = connect({ ...options, onread: { buffer: () => buffer, callback } }).pause();
    return socket;
  }

  private grow(buffer: Buffer, socket: Socket): Buffer {
    if (buffer.length === SMALL_BYTES) return Buffer.allocUnsafeSlow(MEDIUM_BYTES);
    if (buffer.length === LARGE_BYTES || this.largeBuffers >= MAX_LARGE_BUFFERS) return buffer;
    this.largeBuffers++;
    socket.once("close", () => this.largeBuffers--);
    return Buffer.allocUnsafeSlow(LARGE_BYTES);
  }
}
