// Someone who types through the SDK with prediction on, beside a viewer of the same terminal that does not predict.
import { randomUUID } from "node:crypto";
import { expect, onTestFinished } from "vitest";
import { TestEmulator } from "./emulator.js";
import type { User } from "./user.js";

const SIZE = { cols: 80, rows: 24 };

/** One viewer's screen, and all that it has been given. */
class View {
  readonly emulator = new TestEmulator(SIZE);
  output = "";
  private readonly decoder = new TextDecoder();

  /** The cursor's row, with a bar at the cursor. */
  get row() {
    return this.emulator.cursorRow();
  }

  readonly onOutput = (data: Uint8Array) => {
    const text = this.decoder.decode(data, { stream: true });
    this.output += text;
    this.emulator.write(text);
  };
}

export class Typist {
  readonly terminal = randomUUID().slice(0, 8);
  readonly own = new View();
  readonly plain = new View();
  attachment;
  private watching;

  /** `watcher` is whose connection the other viewer uses. */
  static async attach(user: User, session: string, options = {}, watcher = user) {
    const typist = new Typist();
    const { terminal, own, plain } = typist;
    const { terminals } = watcher.client();
    const common = { terminal, size: SIZE };
    typist.watching = await terminals.attach(session, { ...common, onOutput: plain.onOutput });
    typist.attachment = await user.client().terminals.attach(session, {
      ...common,
      predict: "always",
      answersQueries: true,
      onOutput: own.onOutput,
      ...options,
    });
    own.emulator.terminal.onData((reply) => typist.attachment.write(reply));
    onTestFinished(() =>
      terminals.close(session, { terminal }).catch((error) => expect(error.reason).toMatch(/not-found/)),
    );
    await typist.waitForRow(/[$#] \|$/);
    return typist;
  }

  /** Types each key by itself, and returns the cursor's row before any answer can have come. */
  type(...keys: string[]) {
    for (const key of keys) this.attachment.write(key);
    return this.own.row;
  }

  async detach() {
    await Promise.all([this.attachment.detach(), this.watching.detach()]);
  }

  /** Waits until the program has really drawn `expected`. */
  async waitForRow(expected: RegExp | string) {
    await expect.poll(() => this.plain.row).toMatch(expected);
    await this.waitForSameScreens();
  }

  async waitForSameScreens() {
    await expect.poll(() => this.own.row === this.plain.row).toBe(true);
  }

  /** Types and deletes a letter until that is predicted. */
  async earnTrust() {
    await expect.poll(() => this.isPredicting(), { interval: 80 }).toBe(true);
  }

  /** Types and deletes a letter, and returns whether it showed before its echo. */
  async isPredicting() {
    const before = this.plain.row.split("|")[0];
    const isShown = this.type("k").startsWith(`${before}k|`);
    await expect.poll(() => this.plain.row).toContain(`${before}k|`);
    // The proof needs the letter to be there still when the agent reports on it.
    if (!isShown) await new Promise((resolve) => setTimeout(resolve, 100));
    this.type("\x7f");
    await this.waitForRow(`${before}|`);
    return isShown;
  }
}
