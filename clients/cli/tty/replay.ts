// Replays the latest output in an emulator, since the user's terminal cannot be asked what is on its screen.
import xterm from "@xterm/headless";
import { coreOf } from "#lib/terminal/xterm-internals.js";
import { setUpXterm } from "#lib/terminal/xterm-setup.js";
import type { Stretch } from "./recent-output.js";

/** Lets `read` look at the screen that `stretches` draw. */
export function replay<Result>(stretches: Stretch[], read: (emulator: xterm.Terminal) => Result): Result {
  const emulator = new xterm.Terminal({ scrollback: 0, allowProposedApi: true, logLevel: "off" });
  try {
    setUpXterm(emulator);
    const decoder = new TextDecoder();
    for (const { size, output } of stretches) {
      emulator.resize(size.cols, size.rows);
      const text = decoder.decode(output, { stream: true });
      if (text) coreOf(emulator).writeSync(text);
    }
    return read(emulator);
  } finally {
    emulator.dispose();
  }
}
