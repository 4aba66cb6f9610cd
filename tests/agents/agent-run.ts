// One run of a coding agent in a terminal of a local session, with a fresh home and a mock API of its own.
import { randomUUID } from "node:crypto";
import { cpSync, existsSync, mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { beforeAll, expect, onTestFinished } from "vitest";
import type { ActivityState } from "#lib/activity/activity.js";
import { type LocalHost, useLocalHost } from "../support/local-host.js";
import { useSession } from "../support/shared-session.js";
import type { CodingAgent } from "./coding-agents.js";
import { installFolderOf } from "./install.js";
import { MockApi } from "./mock/mock-api.js";

/** The workspace, as the sandbox sees it. */
const WORKSPACE = "/agent/workspace";
/** Claude Code ignores a digit that comes right after its question, and nothing shows when it starts to take one. */
const READING_MS = 500;
const PROXY_VARIABLES = ["HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"];

/** Gives a file's tests one session with `agent` installed. Returns what prepares a run, to be called inside a test. */
export function useCodingAgent(agent: CodingAgent) {
  // Another maker's program must not see the developer's files.
  const host = useLocalHost({ NETCLODE_ISOLATION: "required" });
  const session = useSession(() => host);
  beforeAll(() => {
    const copy = join(host.workspace(session.id), "installed");
    cpSync(installFolderOf(agent), copy, { recursive: true, verbatimSymlinks: true });
  });
  return async () => {
    const path = await session.sh('echo "$PATH"');
    return new AgentRun(agent, host, session, await MockApi.start(agent.dialect), path);
  };
}

export class AgentRun {
  /** It also names the coding agent's home, which is in the workspace. */
  readonly terminal = `run-${randomUUID().slice(0, 8)}`;
  readonly client;
  /** The folder in which it works, as the sandbox sees it. */
  readonly folder = join(WORKSPACE, this.terminal, "project");
  /** Runs the coding agent with none of the shell's variables. */
  readonly command: string[];

  constructor(
    readonly agent: CodingAgent,
    readonly host: LocalHost,
    readonly session: ReturnType<typeof useSession>,
    readonly api: MockApi,
    path: string,
  ) {
    this.client = host.client();
    const { env, files } = agent.settings(api.url, this.folder);
    mkdirSync(this.onHost("project"), { recursive: true });
    for (const [name, text] of Object.entries(files)) {
      mkdirSync(dirname(this.onHost(name)), { recursive: true });
      writeFileSync(this.onHost(name), text);
    }
    const variables = {
      HOME: dirname(this.folder),
      PATH: `${WORKSPACE}/installed/node_modules/.bin:${path}`,
      // A session's shell has these too. They are all that the coding agent learns of its terminal.
      TERM: "xterm-256color",
      COLORTERM: "truecolor",
      LANG: "C.UTF-8",
      ...proxyVariables(api.url),
      ...env,
    };
    const assignments = Object.entries(variables).map(([name, value]) => `${name}=${value}`);
    this.command = ["env", "-i", "-C", this.folder, ...assignments, agent.program, ...agent.args];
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
  async askPermission(command: string) {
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

/** Sends all but loopback to the proxy. Programs differ in which letter case they read. */
function proxyVariables(proxyUrl: string) {
  const variables = [...PROXY_VARIABLES.map((name) => [name, proxyUrl]), ["NO_PROXY", "127.0.0.1,localhost"]];
  const inLowerCase = variables.map(([name, value]) => [name.toLowerCase(), value]);
  return { ...Object.fromEntries([...variables, ...inLowerCase]), NODE_USE_ENV_PROXY: "1" };
}
