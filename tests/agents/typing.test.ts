// Predicted echo at the prompts of real coding agents, through the CLI on a link that the test holds up.
import { describe, expect, test, vi } from "vitest";
import { TestEmulator } from "../support/emulator.js";
import type { NetworkProxy } from "../support/network-proxy.js";
import type { PtyProgram } from "../support/pty-program.js";
import { bytesOf, isShown, type LineState, statesOf } from "../support/typed-line.js";
import { type AgentRun, useCodingAgent } from "./agent-run.js";
import { CODING_AGENTS, type CodingAgent } from "./coding-agents.js";

const SIZE = { cols: 120, rows: 40 };
/** A guess shows only once the program has echoed a key. One of the first few must do for that. */
const MAX_UNPREDICTED_KEYS = 5;
/** A key that has not shown after this long is taken for unpredicted, and another is tried. */
const GUESS_WAIT_MS = 1_000;

/** The cells, colours, scrollback, cursor and modes that a client's output has left. */
function stateOf(client: PtyProgram) {
  const emulator = new TestEmulator(SIZE).write(Buffer.from(client.raw, "latin1").toString());
  return { ...emulator.appearance(), modes: emulator.terminal.modes };
}

/** Two clients of one terminal: one that predicts, behind `link`, and one that does not. */
class Clients {
  /** The keys of the present line, in the notation of `statesOf`. */
  private keys = "";

  private constructor(
    private readonly link: NetworkProxy,
    private readonly predicting: PtyProgram,
    private readonly plain: PtyProgram,
  ) {}

  static async atPrompt(run: AgentRun<CodingAgent>) {
    const { proxy, user } = await run.host.behindProxy();
    const args = [run.session.id, "--terminal", run.terminal, "--predict"];
    const plain = await run.host.shell([...args, "never"], SIZE);
    const predicting = await user.shell([...args, "always"], SIZE);
    await run.startInShell();
    await predicting.waitFor(run.agent.readyScreen);
    return new Clients(proxy, predicting, plain);
  }

  /** Each key must show while the link is held, and so before the program has had it. */
  async typeAhead(keys: string) {
    const before = await this.holdOncePredicting();
    for (const key of keys) {
      this.press(key);
      await this.expectLine(this.predicting, this.line);
    }
    await this.expectLine(this.plain, before);
    await this.releaseAndCompare();
  }

  /**
   * Types a letter until it is predicted, and leaves the link held. Returns the line that the program has. A program
   * that is slow to echo loses the client's trust, so on a busy machine that may have to be earned again.
   */
  private async holdOncePredicting() {
    for (let count = 0; count <= MAX_UNPREDICTED_KEYS; count++) {
      const before = this.line;
      this.link.hold();
      this.press("k");
      const guess = vi.waitUntil(() => isShown(this.line, this.predicting.emulator), GUESS_WAIT_MS);
      if (await guess.catch(() => false)) return before;
      await this.releaseAndCompare();
    }
    expect.fail(`No key was predicted. The screen:\n${this.predicting.screen()}`);
  }

  private get line() {
    return statesOf(this.keys).at(-1);
  }

  private press(key: string) {
    this.keys += key;
    this.predicting.type(bytesOf(key, this.predicting.emulator));
  }

  private async expectLine(client: PtyProgram, line: LineState) {
    await expect
      .poll(() => isShown(line, client.emulator) || client.screen(), { message: JSON.stringify(line), interval: 20 })
      .toBe(true);
  }

  private async releaseAndCompare() {
    this.link.release();
    await this.expectLine(this.plain, this.line);
    await vi.waitFor(() => expect(stateOf(this.predicting)).toEqual(stateOf(this.plain)), 30_000);
  }
}

describe.each(CODING_AGENTS)("$name", (agent) => {
  const prepare = useCodingAgent(agent);

  test("keys, Backspace, Left and Right show before their echo, and leave no trace", async () => {
    const clients = await Clients.atPrompt(await prepare());
    await clients.typeAhead(" Fix the tesr⌫t");
    await clients.typeAhead(" and stp it←←←←←←");
    // Gemini CLI ignores a Right if the caret was at the end when it read the keys, so these begin inside the line.
    await clients.typeAhead("→→o→ ⌫→→→ now");
  });
});
