// Types into a client as a person does, and times each key until an emulator's cells show it.
import { createHash } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import xterm from "@xterm/headless";
import { spawn } from "node-pty";
import { setUpXterm } from "#lib/terminal/xterm-setup.js";
import { bytesOf, isShown, type LineState, statesOf } from "../support/typed-line.js";
import { until } from "../support/until.js";

const SIZE = { cols: 120, rows: 40 };
const SHORTEST_GAP_MS = 100;
const LONGEST_GAP_MS = 200;
/** A coding agent computes for seconds at its start. */
const START_TIMEOUT_MS = 90_000;
const ECHO_TIMEOUT_MS = 10_000;

/** The pause after a key. It is seeded by the line and the key's place, so every contestant gets the same. */
function gapMs(keys: string, index: number) {
  const share = createHash("sha256").update(`${index} ${keys}`).digest().readUInt16BE() / 2 ** 16;
  return SHORTEST_GAP_MS + share * (LONGEST_GAP_MS - SHORTEST_GAP_MS);
}

export class KeyTimer {
  private readonly emulator = new xterm.Terminal({ ...SIZE, allowProposedApi: true, logLevel: "off" });
  private readonly pty;
  private readonly exited: Promise<unknown>;
  /** The keys of the present line so far. Those that have been shown come first, and have a `shownAt`. */
  private typed: { state: LineState; typedAt: number; shownAt?: number }[] = [];

  constructor([program, ...args]: string[], env: NodeJS.ProcessEnv) {
    setUpXterm(this.emulator);
    this.pty = spawn(program, args, { env, ...SIZE, name: "xterm-256color" });
    this.exited = new Promise((resolve) => this.pty.onExit(resolve));
    this.pty.onData((data: string) => {
      // The emulator parses a little later, and that time is not the client's.
      const arrivedAt = performance.now();
      this.emulator.write(data, () => this.judge(arrivedAt));
    });
    this.emulator.onData((reply) => this.pty.write(reply));
  }

  waitFor(expected: RegExp) {
    return this.waitUntil(() => expected.test(this.screen()), `${expected}`, START_TIMEOUT_MS);
  }

  press(bytes: string) {
    this.pty.write(bytes);
  }

  /** Types `keys` into an empty line, and returns how many milliseconds each took to show. */
  async typeLine(keys: string) {
    for (const [index, state] of statesOf(keys).entries()) {
      this.typed.push({ state, typedAt: performance.now() });
      this.press(bytesOf(state.key, this.emulator));
      await sleep(gapMs(keys, index));
    }
    await this.waitUntil(() => this.typed.at(-1).shownAt !== undefined, keys, ECHO_TIMEOUT_MS);
    return this.typed.splice(0).map(({ typedAt, shownAt }) => shownAt - typedAt);
  }

  async close() {
    this.pty.kill();
    await this.exited;
  }

  /**
   * A line can look the same twice, as before a slip and after its Backspace. So the screen is taken for the earliest
   * state that it matches, from the last one shown. A state that was skipped counts as shown with the one after it.
   */
  private judge(arrivedAt: number) {
    // A terminal shows nothing of a synchronized update until its end.
    if (this.emulator.modes.synchronizedOutputMode) return;
    const lastShown = this.typed.findLastIndex(({ shownAt }) => shownAt !== undefined);
    const reached = this.typed.findIndex(
      ({ state, typedAt }, index) => index >= lastShown && typedAt <= arrivedAt && isShown(state, this.emulator),
    );
    for (const key of this.typed.slice(0, reached + 1)) key.shownAt ??= arrivedAt;
  }

  private async waitUntil(condition: () => boolean, what: string, timeout: number) {
    try {
      await until(async () => condition(), { timeout, interval: 20 });
    } catch {
      throw new Error(`The screen never showed ${what}. It shows:\n${this.screen()}`);
    }
  }

  private screen() {
    const { active } = this.emulator.buffer;
    const rows = Array.from({ length: SIZE.rows }, (_, y) => active.getLine(active.baseY + y).translateToString(true));
    return rows.join("\n").trimEnd();
  }
}
