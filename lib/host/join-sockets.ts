// Passes bytes both ways between two sockets, at the pace of whichever reads more slowly.
import type { Socket } from "node:net";
import { delayWriteErrors } from "./late-write-errors.js";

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
