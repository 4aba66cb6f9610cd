// A program in a session's terminal that prints what a test gives it, without any input to that terminal.
import { randomUUID } from "node:crypto";
import { onTestFinished } from "vitest";
import type { AttachOptions, Client } from "#clients/sdk/api.js";

const PROGRAM = 'stty -echo -icanon; echo $$ >"$1.pid"; while :; do cat "$1"; done';

/** A status report. A `msg` is given as plain text. */
export function statusReport(state: string, fields: Record<string, string> = {}) {
  const values = { state, ...fields, ...(fields.msg && { msg: Buffer.from(fields.msg).toString("base64") }) };
  const pairs = Object.entries(values).map(([key, value]) => `${key}=${value}`);
  return `\x1b]7501;${pairs.join(":")}\x1b\\`;
}

export class Puppet {
  private constructor(
    private readonly client: Client,
    private readonly session: string,
    readonly terminal: string,
  ) {}

  /** Its terminal is closed when the test ends. */
  static async start(client: Client, session: string, terminal = randomUUID().slice(0, 8)) {
    await client.exec(session, ["mkfifo", terminal]);
    await client.terminals.start(session, { terminal, command: ["sh", "-c", PROGRAM, "sh", terminal] });
    onTestFinished(() => client.terminals.close(session, { terminal }).catch(() => {}));
    return new Puppet(client, session, terminal);
  }

  /** Resolves once the agent has taken in `output`. */
  async print(output: string | Buffer) {
    const { client, session, terminal } = this;
    const mark = randomUUID().slice(0, 8);
    const stdin = Buffer.concat([Buffer.from(output), Buffer.from(`\n${mark}\n`)]);
    await client.exec(session, ["sh", "-c", 'cat >"$1"', "sh", terminal], { stdin });
    for (let tries = 0; !(await client.terminals.peek(session, { terminal })).includes(mark); tries++) {
      if (tries > 3_000) throw new Error("The puppet has not printed its output.");
      await new Promise((resolve) => setTimeout(resolve, 10));
    }
  }

  report(state: string, fields?: Record<string, string>) {
    return this.print(statusReport(state, fields));
  }

  async kill() {
    await this.client.exec(this.session, ["bash", "-c", 'kill -9 -- "-$(<"$1.pid")"', "bash", this.terminal]);
  }

  attach(options: Partial<AttachOptions> = {}) {
    return this.client.terminals.attach(this.session, { terminal: this.terminal, onOutput() {}, ...options });
  }

  /** As the agent has it now. */
  async activity() {
    const terminals = await this.client.terminals.list(this.session);
    return terminals.find(({ name }) => name === this.terminal).activity;
  }

  /** As the leader has stored it. */
  async storedActivity() {
    const { activities } = await this.client.sessions.get(this.session);
    return activities.find(({ terminal }) => terminal === this.terminal) ?? null;
  }
}
