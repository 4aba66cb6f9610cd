// Starts the agent of a local session. It outlives the control plane that started it.
import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, renameSync, rmSync } from "node:fs";
import { createRequire } from "node:module";
import { createServer, type Server } from "node:net";
import { dirname, join } from "node:path";
import type { Duplex } from "node:stream";
import { text } from "node:stream/consumers";
import { NetclodeError } from "../../../../../lib/base/errors.js";
import { printable } from "../../../../../lib/base/printable.js";
import { finishesWithin } from "../../../../../lib/base/waiting.js";
import { isDiskFull } from "../../../../../lib/host/disk-full.js";
import { openLog, readLogEnd } from "../../../../../lib/host/log-file.js";
import { packagePath } from "../../../../../lib/host/package-path.js";
import { identify } from "../../../../../lib/host/process-identity.js";
import { MIB } from "../../../../../proto/limits.js";
import type { AgentRecord, SessionFolder } from "../session-folder.js";
import { prepareJail } from "./bubblewrap-options.js";

const [LISTEN_FD, KEY_FD, INFO_FD] = [3, 4, 5];
const MAX_LOG_BYTES = 4 * MIB;
const SANDBOX_TIMEOUT_MS = 20_000;

export interface AgentStart {
  folder: SessionFolder;
  hostname: string;
  socketPath: string;
  key: Buffer;
  isolated: boolean;
}

export interface StartedAgent {
  record: AgentRecord;
  /** Resolves with how it ended, such as "exited with code 1". */
  exited: Promise<string>;
  /** The last error that it has logged. */
  lastError(): string;
}

/** If this fails, it may leave processes behind, for the caller to end. */
export async function startAgent(start: AgentStart): Promise<StartedAgent> {
  const { folder, isolated } = start;
  const { command, env } = await agentCommand(start);
  const log = openLog(folder.logFile, MAX_LOG_BYTES);
  const child = await withListeningSocket(start.socketPath, (listenFd) => {
    const [program = "", ...args] = command;
    const pipes = isolated ? (["pipe", "pipe"] as const) : (["pipe"] as const);
    return spawn(program, args, {
      detached: true,
      cwd: "/",
      env,
      stdio: ["ignore", log.fd, log.fd, listenFd, ...pipes],
    });
  }).finally(() => closeSync(log.fd));
  const pipes = child.stdio as unknown as Duplex[];
  const keyPipe = (pipes[KEY_FD] as Duplex).on("error", () => {});
  const lastError = (): string => lastErrorIn(folder.logFile, log.start);
  try {
    const identity = identify(isolated ? await sandboxPid(pipes[INFO_FD] as Duplex) : (child.pid as number));
    if (!identity) throw new NetclodeError("failed", `The agent did not start: ${lastError()}`);
    const record = { ...identity, isolated };
    await folder.writeAgent(record).catch((error: unknown) => {
      // The user must get in to free some space, and the agent can be found without its record.
      if (!isDiskFull(error)) throw error;
    });
    keyPipe.end(start.key.toString("hex"), () => keyPipe.destroy());
    child.unref();
    return { record, exited: exitOf(child), lastError };
  } catch (error) {
    keyPipe.destroy();
    throw error;
  }
}

export function removeAgentSocket(path: string): void {
  for (const file of [path, draftOf(path)]) rmSync(file, { force: true });
}

function lastErrorIn(logFile: string, from: number): string {
  const lines = readLogEnd(logFile, from).trim().split("\n").slice(-20);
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
  const draft = draftOf(path);
  rmSync(draft, { force: true });
  const server = createServer().listen(draft);
  try {
    await once(server, "listening");
    // Closing a server removes the path that it was bound to, so the socket moves first.
    renameSync(draft, path);
    const child = use((server as Server & { _handle: { fd: number } })._handle.fd);
    if (child.pid === undefined) await once(child, "spawn");
    return child;
  } finally {
    server.close();
  }
}

function draftOf(socketPath: string): string {
  return `${socketPath}~`;
}

/** The sandbox's first process. SIGKILL to it ends every process in the sandbox. */
async function sandboxPid(info: Duplex): Promise<number> {
  const report = text(info);
  if (!(await finishesWithin(report, SANDBOX_TIMEOUT_MS))) {
    throw new NetclodeError("failed", `bubblewrap made no sandbox within ${SANDBOX_TIMEOUT_MS / 1000} seconds.`);
  }
  return Number(/"child-pid":\s*(\d+)/.exec(await report)?.[1] ?? 0);
}

async function exitOf(child: ChildProcess): Promise<string> {
  if (child.exitCode === null && child.signalCode === null) await once(child, "exit");
  return howItEnded(child.exitCode, child.signalCode);
}

function howItEnded(code: number | null, signal: NodeJS.Signals | null): string {
  // bubblewrap reports its child's signal as 128 + n.
  if (signal === "SIGKILL" || code === 137) return "was killed, perhaps for lack of memory";
  return signal ? `was ended by ${signal}` : `exited with code ${code}`;
}
