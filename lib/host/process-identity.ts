// Tells a process from a later one that has inherited its id.
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { sleep } from "#lib/base/waiting.js";

const EXIT_CHECK_MS = 5;
/** An index into the result of `statFields`. */
const START_TIME_FIELD = 19;

export interface ProcessIdentity {
  pid: number;
  /** When it started, in whatever form the system gives. */
  started: string;
}

/** The fields of /proc/PID/stat from the state on. The name before them may hold spaces and brackets. */
export function statFields(stat: string): string[] {
  return stat.slice(stat.lastIndexOf(")") + 2).split(" ");
}

/** Undefined when there is no such process, or it has ended and only waits to be reaped. */
export function identify(pid: number): ProcessIdentity | undefined {
  try {
    const started = process.platform === "linux" ? startTimeFromProc(pid) : startTimeFromPs(pid);
    return started === undefined ? undefined : { pid, started };
  } catch {
    return undefined;
  }
}

/** Linux counts the start time from the boot, so the id of the boot is part of the result. */
function startTimeFromProc(pid: number): string | undefined {
  const fields = statFields(readFileSync(`/proc/${pid}/stat`, "latin1"));
  const boot = readFileSync("/proc/sys/kernel/random/boot_id", "latin1").trim();
  return fields[0] === "Z" ? undefined : `${boot}/${fields[START_TIME_FIELD]}`;
}

function startTimeFromPs(pid: number): string | undefined {
  const env = { LC_ALL: "C", TZ: "UTC" };
  const line = execFileSync("/bin/ps", ["-o", "state=,lstart=", "-p", `${pid}`], { encoding: "utf8", env }).trim();
  return line.startsWith("Z") ? undefined : line.replace(/^\S+\s+/, "");
}

export function isAlive({ pid, started }: ProcessIdentity): boolean {
  return identify(pid)?.started === started;
}

/** Waits for the process to end, but for at most `ms`. Resolves to whether it has. */
export async function endsWithin(identity: ProcessIdentity, ms: number, signal?: AbortSignal): Promise<boolean> {
  const deadline = Date.now() + ms;
  while (isAlive(identity) && Date.now() < deadline) await sleep(EXIT_CHECK_MS, signal);
  return !isAlive(identity);
}

/** Signals the process only if it is still the same one. */
export function signalProcess(identity: ProcessIdentity, signal: NodeJS.Signals): void {
  try {
    if (isAlive(identity)) process.kill(identity.pid, signal);
  } catch {
    // It ended in between.
  }
}
