// Passes a remote program's output on, as fast as the reader takes it.
import { setBlocking } from "../tty/raw-mode.js";

export function writerTo(stream: NodeJS.WriteStream): (data: Uint8Array) => Promise<unknown> {
  // Ctrl+S stops a terminal. If writes to it blocked, the process would miss its heartbeats and lose the command.
  setBlocking(stream, false);
  return (data) => new Promise((resolve) => stream.write(data, resolve));
}
