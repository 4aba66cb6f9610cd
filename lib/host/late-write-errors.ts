// Lets a socket be read to its end after a write has failed.
import type { Socket } from "node:net";

/** The socket's reader may itself be waiting for this write. */
const MAX_DELAY_MS = 2_000;

type Done = (error?: Error | null) => void;

/**
 * A server may answer before it has read all that it is sent, and then hang up. The next write fails, and Node would
 * close the socket at once, with that answer unread. This holds the failure back until all has been read.
 */
export function delayWriteErrors(socket: Socket): void {
  const delayed =
    (done: Done): Done =>
    (error) => {
      if (!error || socket.readableEnded || socket.destroyed) return done(error);
      const fail = (): void => {
        clearTimeout(timer);
        socket.off("end", fail);
        done(error);
      };
      const timer = setTimeout(fail, MAX_DELAY_MS).unref();
      socket.once("end", fail);
    };
  const { _write: write, _writev: writeMany } = socket;
  socket._write = (chunk, encoding, done) => write.call(socket, chunk, encoding, delayed(done));
  socket._writev = (chunks, done) => writeMany?.call(socket, chunks, delayed(done));
}
