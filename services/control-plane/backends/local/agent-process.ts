// Starts and ends the agent of a local session. It outlives the control plane that started it.
import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, openSync, renameSync, rmSync, statSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { createRequire } from "node:module";
import { createServer, type Server } from "node:net";
import { dirname, join } from "node:path";
import type { Duplex } from "node:stream";
import { text } from "node:stream/consumers";
import { NetclodeError } from "../../../../proto/errors.js";
import { MIB } from "../../../../proto/limits.js";
import { packagePath } from "../../../../proto/node/package-path.js";
import { identify, isAlive, signalProcess } from "../../../../proto/node/process-identity.js";
import { printable } from "../../../../proto/printable.js";
import { sleep } from "../../../../proto/waiting.js";
import { prepareJail } from "./bubblewrap.js";
import type { AgentRecord, SessionFolder } from "./session-folder.js";

const [LISTEN_FD, KEY_FD, INFO_FD] = [3, 4, 5];
const MAX_LOG_BYTES = 4 * MIB;
const EXIT_CHECK_MS = 10;
const KILL_TIMEOUT_MS = 10_000;

export interface AgentStart {
  folder: SessionFolder;
  hostname: string;
  socketPath: string;
  key: Buffer;
  isolated: boolean;
  /** Called if the agent ends while this control plane runs. */
  onExit(how: string): void;
}

export async function startAgent(start: AgentStart): Promise<AgentRecord> {
  const { folder, isolated } = start;
  const { command, env } = await agentCommand(start);
  const child = await withListeningSocket(start.socketPath, (listenFd) => {
    const logFd = openLog(folder.logFile);
    try {
      const [program = "", ...args] = command;
      const pipes = isolated ? (["pipe", "pipe"] as const) : (["pipe"] as const);
      return spawn(program, args, {
        detached: true,
        cwd: "/",
        env,
        stdio: ["ignore", logFd, logFd, listenFd, ...pipes],
      });
    } finally {
      closeSync(logFd);
    }
  });
  const pipes = child.stdio as unknown as Duplex[];
  const keyPipe = (pipes[KEY_FD] as Duplex).on("error", () => {});
  const exited = new Promise<string>((resolve) =>
    child.once("exit", (code, signal) => resolve(howItEnded(code, signal))),
  );
  try {
    if (child.pid === undefined) await once(child, "spawn");
    const identity = identify(isolated ? await sandboxPid(pipes[INFO_FD] as Duplex) : (child.pid as number));
    if (!identity) throw new NetclodeError("failed", `The agent did not start: ${await lastLogLine(folder)}`);
    const record = { ...identity, isolated };
    // An agent that never gets its key exits, so a crash before this line leaves no process unaccounted for.
    await folder.writeAgent(record);
    keyPipe.end(start.key.toString("hex"), () => keyPipe.destroy());
    void exited.then(start.onExit);
    child.unref();
    return record;
  } catch (error) {
    keyPipe.destroy();
    throw error;
  }
}

/** Waits up to `graceMs` for the agent to end by itself, and then kills it. In a sandbox that ends everything. */
export async function endAgent(agent: AgentRecord, graceMs: number): Promise<void> {
  const hasEndedWithin = async (ms: number): Promise<boolean> => {
    const deadline = Date.now() + ms;
    while (isAlive(agent) && Date.now() < deadline) await sleep(EXIT_CHECK_MS);
    return !isAlive(agent);
  };
  if (await hasEndedWithin(graceMs)) return;
  signalProcess(agent, "SIGKILL");
  if (await hasEndedWithin(KILL_TIMEOUT_MS)) return;
  throw new NetclodeError(
    "failed",
    `The session's process ${agent.pid} does not end. It may be stuck on a disk; try again.`,
  );
}

export async function lastLogLine({ logFile }: SessionFolder): Promise<string> {
  const isReadable = (statSync(logFile, { throwIfNoEntry: false })?.size ?? 0) <= 2 * MAX_LOG_BYTES;
  const lines = (isReadable ? await readFile(logFile, "utf8").catch(() => "") : "").trim().split("\n").slice(-20);
  const line = lines.findLast((line) => /error|fatal|bwrap/i.test(line)) ?? "it gave no reason";
  return `${printable(/"msg":"(.*)"/.exec(line)?.[1] ?? line, 300)} (see ${logFile})`;
}

async function agentCommand(start: AgentStart): Promise<{ command: string[]; env: NodeJS.ProcessEnv }> {
  const { folder, hostname } = start;
  const agentDir = packagePath("dist/agent");
  const flags = ["--session", folder.id, "--listen-fd", `${LISTEN_FD}`, "--key-fd", `${KEY_FD}`];
  const nodePtyDir = findNodePty();
  if (!start.isolated) {
    return {
      command: [process.execPath, join(agentDir, "main.js"), ...flags, "--home", folder.home, "--shares-processes"],
      env: { PATH: process.env.PATH },
    };
  }
  const jail = await prepareJail({ folder: folder.path, home: folder.home, hostname, agentDir, nodePtyDir });
  return {
    command: [
      "bwrap",
      ...jail.options,
      "--setenv",
      "PATH",
      jail.path,
      "--info-fd",
      `${INFO_FD}`,
      ...jail.command,
      ...flags,
      "--home",
      jail.home,
    ],
    env: { PATH: process.env.PATH },
  };
}

function findNodePty(): string {
  try {
    return dirname(createRequire(import.meta.url).resolve("node-pty/package.json"));
  } catch {
    throw new NetclodeError(
      "failed",
      "Local sessions need node-pty, which was not built when netclode was installed. Install a C++ compiler, make and Python, and then netclode again; or use a cluster with `netclode login`.",
    );
  }
}

/** The host binds the socket, outside the sandbox's reach. A dial then waits in its backlog until the agent is up. */
async function withListeningSocket(path: string, use: (fd: number) => ChildProcess): Promise<ChildProcess> {
  const draft = `${path}~`;
  rmSync(draft, { force: true });
  const server = createServer().listen(draft);
  try {
    await once(server, "listening");
    // Closing a server removes the path that it was bound to, so the socket moves first.
    renameSync(draft, path);
    return use((server as Server & { _handle: { fd: number } })._handle.fd);
  } finally {
    server.close();
  }
}

function openLog(path: string): number {
  if ((statSync(path, { throwIfNoEntry: false })?.size ?? 0) > MAX_LOG_BYTES) renameSync(path, `${path}.old`);
  return openSync(path, "a", 0o600);
}

/** The sandbox's first process. SIGKILL to it ends every process in the sandbox. */
async function sandboxPid(info: Duplex): Promise<number> {
  return Number(/"child-pid":\s*(\d+)/.exec(await text(info))?.[1] ?? 0);
}

function howItEnded(code: number | null, signal: NodeJS.Signals | null): string {
  // bubblewrap reports its child's signal as 128 + n.
  if (signal === "SIGKILL" || code === 137) return "was killed, perhaps for lack of memory";
  return signal ? `was ended by ${signal}` : `exited with code ${code}`;
}
