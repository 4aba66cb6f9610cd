// Puts the user's terminal in the state in which it passes bytes through untouched.
import { spawnSync } from "node:child_process";

type WithHandle = { _handle?: { setBlocking?(isBlocking: boolean): void } };

/** Returns the function that puts it back. */
export function enterRawMode(): () => void {
  const { stdin, stdout } = process;
  stdin.setRawMode(true);
  // Node's raw mode still turns each line feed into CR LF, which misplaces what full-screen programs draw.
  if (process.platform !== "win32") spawnSync("stty", ["-opost"], { stdio: ["inherit", "ignore", "ignore"] });
  // Node blocks on a terminal that is slow to draw, which would hold up Ctrl+C, the heartbeat and the detach key.
  setBlocking(stdout, false);
  return () => {
    setBlocking(stdout, true);
    // This restores every setting as it was before, the one that stty changed included.
    stdin.setRawMode(false);
  };
}

/** Does nothing unless `stream` is a terminal. */
export function setBlocking(stream: NodeJS.WriteStream, isBlocking: boolean): void {
  if (stream.isTTY) (stream as WithHandle)._handle?.setBlocking?.(isBlocking);
}
