// Passes bytes both ways between two sockets, at the pace of whichever reads more slowly.
import { connect, type NetConnectOpts, type Socket } from "node:net";
import { KIB } from "#proto/limits.js";
import { delayWriteErrors } from "./late-write-errors.js";

/** A socket's buffer grows while reads fill it. So an idle one costs little, and a stalled one at most the larger size. */
const MIN_BUFFER_BYTES = 4 * KIB;
const MAX_BUFFER_BYTES = 256 * KIB;

/** Both must allow half-open connections. When one closes, the other does too, once it has sent what it holds. */
export function joinSockets(a: Socket, b: Socket): void {
  pass(a, b);
  pass(b, a);
}

function pass(from: Socket, to: Socket): void {
  if (from.destroyed) {
    to.destroySoon();
    return;
  }
  delayWriteErrors(from);
  from.pipe(to);
  // An error is followed by "close".
  from.on("error", () => {}).once("close", () => to.destroySoon());
}

/**
 * Opens a socket that is good only for `joinSockets` with `to`. It reads into one buffer again and again, where a
 * stream would allocate one for each read, and that halves the cost of a download. It emits no "data". Instead
 * `onData` sees each chunk, which it must not keep.
 */
export function connectFor(to: Socket, options: NetConnectOpts, onData?: (chunk: Buffer) => void): Socket {
  let buffer = Buffer.allocUnsafeSlow(MIN_BUFFER_BYTES);
  const callback = (length: number): boolean => {
    const chunk = buffer.subarray(0, length);
    if (length === buffer.length && length < MAX_BUFFER_BYTES) buffer = Buffer.allocUnsafeSlow(4 * length);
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
