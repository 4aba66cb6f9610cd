// Puts the user's terminal in the state in which it passes bytes through untouched.
import { spawnSync } from "node:child_process";

type WithHandle = { _handle?: { setBlocking?(isBlocking: boolean): void } };

/** Call it again whenever another program may have changed the terminal's settings. */
export function enterRawMode(): void {
  const { stdin, stdout } = process;
  // Node does nothing if it believes that the mode is raw already.
  stdin.setRawMode(false);
  stdin.setRawMode(true);
  // Node's raw mode still turns each line feed into CR LF, which misplaces what full-screen programs draw.
  if (process.platform !== "win32") spawnSync("stty", ["-opost"], { stdio: ["inherit", "ignore", "ignore"] });
  // Node blocks on a terminal that is slow to draw, which would hold up Ctrl+C, the heartbeat and the detach key.
  setBlocking(stdout, false);
}

export function leaveRawMode(): void {
  setBlocking(process.stdout, true);
  // This restores every setting as it was before, the one that stty changed included.
  process.stdin.setRawMode(false);
}

/** Does nothing unless `stream` is a terminal. */
export function setBlocking(stream: NodeJS.WriteStream, isBlocking: boolean): void {
  if (stream.isTTY) (stream as WithHandle)._handle?.setBlocking?.(isBlocking);
}
