// Replays the latest output in an emulator, since the user's terminal cannot be asked what is on its screen.
import xterm from "@xterm/headless";
import type { TerminalSize } from "#clients/sdk/api.js";
import { setUpXterm } from "#lib/terminal/xterm-setup.js";

/** Lets `read` look at the screen that `output` draws. */
export async function replay<Result>(
  output: Uint8Array,
  size: TerminalSize,
  read: (emulator: xterm.Terminal) => Result,
): Promise<Result> {
  const emulator = new xterm.Terminal({ ...size, scrollback: 0, allowProposedApi: true, logLevel: "off" });
  try {
    setUpXterm(emulator);
    await new Promise<void>((resolve) => emulator.write(`\0${new TextDecoder().decode(output)}`, resolve));
    return read(emulator);
  } finally {
    emulator.dispose();
  }
}
