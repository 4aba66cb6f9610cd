// One run of a coding agent in a terminal of a local session, with a fresh home and a mock API of its own.
import { randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { beforeAll, expect, onTestFinished } from "vitest";
import type { ActivityState } from "#lib/activity/activity.js";
import { type LocalHost, useLocalHost } from "../support/local-host.js";
import { useSession } from "../support/shared-session.js";
import { copyInstall, prepareHome } from "./agent-home.js";
import type { CodingAgent, ReportingAgent } from "./coding-agents.js";
import { MockApi } from "./mock/mock-api.js";

/** Claude Code ignores a digit that comes right after its question, and nothing shows when it starts to take one. */
const READING_MS = 500;

/** Gives a file's tests one session with `agent` installed. Returns what prepares a run, to be called inside a test. */
export function useCodingAgent<Agent extends CodingAgent>(agent: Agent) {
  // Another maker's program must not see the developer's files.
  const host = useLocalHost({ NETCLODE_ISOLATION: "required" });
  const session = useSession(() => host);
  beforeAll(() => copyInstall(agent, host.workspace(session.id)));
  return async () => {
    const path = await session.sh('echo "$PATH"');
    return new AgentRun(agent, host, session, await MockApi.start(agent.dialect), path);
  };
}

export class AgentRun<Agent extends CodingAgent = ReportingAgent> {
  /** It also names the coding agent's home, which is in the workspace. */
  readonly terminal = `run-${randomUUID().slice(0, 8)}`;
  readonly client;
  /** Runs the coding agent with none of the shell's variables. */
  readonly command: string[];

  constructor(
    readonly agent: Agent,
    readonly host: LocalHost,
    readonly session: ReturnType<typeof useSession>,
    readonly api: MockApi,
    path: string,
  ) {
    this.client = host.client();
    const workspace = host.workspace(session.id);
    this.command = prepareHome(agent, { workspace, name: this.terminal, apiUrl: api.url, path });
    onTestFinished(async ({ task }) => {
      if (task.result?.state === "fail") {
        console.log(`The mock refused: ${[...api.refused].join(", ")}\nThe screen:\n${await this.screen()}`);
      }
      await this.client.terminals.close(session.id, { terminal: this.terminal });
    });
  }

  /** Starts it as the terminal's command, with nobody attached. */
  async start() {
    await this.client.terminals.start(this.session.id, { terminal: this.terminal, command: this.command });
    await this.waitForScreen(this.agent.readyScreen);
  }

  /** Types its command at a shell's prompt, with nobody attached. */
  async startInShell() {
    await this.send(`${this.command.join(" ")}\r`);
    await this.waitForScreen(this.agent.readyScreen);
  }

  /** Types a task, and presses Return in the same `send`. */
  async sendTask() {
    await this.send("Do the task\r");
  }

  /** Gives it a task, and returns once it is waiting for the model. */
  async beginTurn() {
    await this.sendTask();
    await this.api.asked();
    await this.wait("working");
  }

  /** Has the model ask to run `command`, and returns the activity once the question can be answered. */
  async askPermission(this: AgentRun, command: string) {
    await this.api.reply({ command });
    const activity = await this.wait();
    // Codex reports the question at once, but shows it only when nothing has been typed for a second.
    await this.waitForScreen(this.agent.permission.screen);
    await sleep(READING_MS);
    return activity;
  }

  /** The ids of its processes in the sandbox. A launcher comes before the real program. */
  async processIds() {
    const table = await this.session.sh("ps -e --sort start_time -o pid=,stat=,args= -ww");
    // A plus in the state marks the processes in a terminal's foreground.
    const row = new RegExp(`^ *(\\d+) \\S*\\+ +(?:.*/)?${this.agent.program}(?: |$)`, "gm");
    return [...table.matchAll(row)].map(([, pid]) => Number(pid));
  }

  send(keys: string) {
    return this.client.terminals.send(this.session.id, keys, { terminal: this.terminal });
  }

  screen() {
    return this.client.terminals.peek(this.session.id, { terminal: this.terminal });
  }

  async waitForScreen(expected: string | RegExp) {
    await expect.poll(() => this.screen()).toMatch(expected);
  }

  /** The terminal's present activity, straight from the session's agent. */
  async activity() {
    const terminals = await this.client.terminals.list(this.session.id);
    return terminals.find(({ name }) => name === this.terminal).activity;
  }

  /** Returns the activity that ends the wait. With no `states`, it waits as `netclode wait` does by default. */
  async wait(...states: ActivityState[]) {
    const until = states.length > 0 ? states : undefined;
    const { terminal } = this;
    const session = await this.client.sessions.waitFor({ sessions: [this.session.id], terminal, until, timeout: "1m" });
    return session.activities.find((activity) => activity.terminal === terminal);
  }

  hasFile(name: string) {
    return existsSync(this.onHost(join("project", name)));
  }

  /** Where the host sees a path of the coding agent's home. */
  private onHost(path: string) {
    return join(this.host.workspace(this.session.id), this.terminal, path);
  }
}
