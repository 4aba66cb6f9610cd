// The processes that the agent can see.
import { execFileSync } from "node:child_process";
import { basename } from "node:path";
import { statFields } from "../../../lib/host/process-identity.js";
import { procIds, readProc } from "../../../lib/host/processes.js";
import { MIB } from "../../../proto/limits.js";

export interface ProcessEntry {
  pid: number;
  parent: number;
  name: string;
  isSleeping: boolean;
  hasTerminal: boolean;
  /** Equal for the processes of one terminal session. */
  session: string;
}

/** Leaves out processes that have ended and only wait to be reaped. */
export function listProcesses(): ProcessEntry[] {
  return process.platform === "linux" ? procIds().flatMap(readProcEntry) : listWithPs();
}

/** The other processes that were started with this HOME. It tells a session's own where it shares the host's. */
export function processesWithHome(home: string): ProcessEntry[] {
  const variable = `HOME=${home}`;
  const others = listProcesses().filter(({ pid }) => pid !== process.pid);
  if (process.platform === "linux")
    return others.filter(({ pid }) => readProc(pid, "environ").split("\0").includes(variable));
  const lines = ps("-Eww", "-o", "pid=,command=").filter((line) => `${line} `.includes(` ${variable} `));
  return others.filter(({ pid }) => lines.some((line) => Number.parseInt(line, 10) === pid));
}

function readProcEntry(pid: number): ProcessEntry[] {
  const stat = readProc(pid, "stat");
  const [state, parent, , session = "", tty] = statFields(stat);
  if (!stat || state === "Z") return [];
  const name = stat.slice(stat.indexOf("(") + 1, stat.lastIndexOf(")"));
  return [{ pid, parent: Number(parent), name, isSleeping: state === "S", hasTerminal: tty !== "0", session }];
}

/** macOS shows no session ids, so there the terminal stands for the session. */
function listWithPs(): ProcessEntry[] {
  return ps("-o", "pid=,ppid=,state=,tty=,comm=").flatMap((line) => {
    const [pid = "", parent, state = "Z", tty = "", ...command] = line.trim().split(/\s+/);
    const hasTerminal = !tty.startsWith("?");
    const name = basename(command.join(" ")).replace(/^-/, "");
    const entry = { pid: Number(pid), parent: Number(parent), name, isSleeping: /^[SI]/.test(state), hasTerminal };
    return state.startsWith("Z") ? [] : [{ ...entry, session: hasTerminal ? tty : pid }];
  });
}

function ps(...args: string[]): string[] {
  return execFileSync("/bin/ps", ["-ax", ...args], { encoding: "utf8", maxBuffer: 64 * MIB }).split("\n");
}
