// Finds and ends the processes of local sessions, whatever has become of the files that name them.
//
// An agent, and the bubblewrap around it, have the session's agent.log as their standard output. That ties each of
// them to one folder from its first instant, and a copy of the folder does not share it.
import { existsSync } from "node:fs";
import { basename, dirname } from "node:path";
import { hasCode, NetclodeError } from "#lib/base/errors.js";
import { sleep } from "#lib/base/waiting.js";
import { identify, isAlive, type ProcessIdentity, signalProcess } from "#lib/host/process-identity.js";
import { type HostProcess, HostProcesses, withDescendants } from "#lib/host/processes.js";
import { AGENT_TITLE } from "#lib/host/state-folder.js";
import type { AgentRecord, SessionFolder } from "./session-folder.js";

const CHECK_MS = 10;
const KILL_TIMEOUT_MS = 10_000;
const SETTLE_TIMEOUT_MS = 5_000;

/** A process that a control plane started for a session. */
export interface Launched extends HostProcess {
  /** The real path of the session's folder. */
  folder: string;
  /** An agent is "starting" until it has read its key. If it never gets one, it exits. */
  role: "bubblewrap" | "starting" | "agent";
}

/** An agent that an earlier control plane started. */
export interface FoundAgent {
  record: AgentRecord;
  /** The agent itself. A sandbox's first process, which the record names, lives on while any other in it does. */
  process: ProcessIdentity;
}

/** What an earlier control plane left running for one session. */
export interface Leftovers {
  agent: FoundAgent | undefined;
  /** Half-made sandboxes, and agents that can no longer be reached. */
  strays: ProcessIdentity[];
}

export async function listLaunched(host = new HostProcesses()): Promise<Launched[]> {
  const outputs = await host.standardOutputs();
  return (await host.list()).flatMap((entry) => {
    const output = outputs.get(entry.pid) ?? "";
    const role = roleOf(entry.command);
    // The name gains an ending when the log is rotated or removed.
    return role && basename(output).startsWith("agent.log") ? [{ ...entry, folder: dirname(output), role }] : [];
  });
}

/**
 * Like `listLaunched`, but first waits until each starting agent of these sessions has either got its key or exited.
 */
export async function listLaunchedOnceSettled(
  sessions: { folder: SessionFolder; agent?: AgentRecord | undefined }[],
): Promise<Launched[]> {
  const paths = new Set(sessions.map(({ folder }) => folder.realPath()));
  const deadline = Date.now() + SETTLE_TIMEOUT_MS;
  for (;;) {
    const launched = paths.size > 0 ? await listLaunched() : [];
    const hasAgent = new Set(launched.filter(({ role }) => role === "agent").map(({ folder }) => folder));
    // While bubblewrap builds the sandbox, there is a record of its first process and no sign of the agent yet.
    const isBeingBuilt = sessions.some(({ folder, agent }) => {
      if (!agent || agent.warning !== undefined) return false;
      const path = folder.realPath();
      return !hasAgent.has(path) && launched.some((entry) => entry.pid === agent.pid && entry.folder === path);
    });
    const isStarting = isBeingBuilt || launched.some(({ role, folder }) => role === "starting" && paths.has(folder));
    if (!isStarting || Date.now() > deadline) return launched;
    await sleep(5 * CHECK_MS);
  }
}

/** `recorded` is what agent.json says. It may be lost, out of date, or copied from another folder. */
export function findLeftovers(
  folder: SessionFolder,
  recorded: AgentRecord | undefined,
  launched: Launched[],
): Leftovers {
  const path = folder.realPath();
  const own = launched.filter((entry) => entry.folder === path);
  const running = own.flatMap((entry) => asAgent(entry, own) ?? []);
  let agent = running.length === 1 ? running[0] : undefined;
  if (recorded && isAlive(recorded)) {
    const confirmed = running.find(({ record }) => record.pid === recorded.pid);
    const isAccountedFor = launched.some((entry) => entry.pid === recorded.pid && existsSync(entry.folder));
    if (confirmed) agent = { ...confirmed, record: recorded };
    // The system does not show where its output goes, so the record is all that there is to go by.
    else if (!isAccountedFor) agent = { record: recorded, process: recorded };
  }
  const kept = withDescendants(own, agent ? [agent.record.pid] : []);
  // bubblewrap keeps a second process outside the sandbox.
  const outer = own.find(({ pid }) => pid === agent?.record.pid)?.parent;
  const strays = own.filter(({ pid }) => !kept.has(pid) && pid !== outer);
  return { agent, strays: strays.flatMap(({ pid }) => identify(pid) ?? []) };
}

/** The processes that a control plane has started for the session: its agent, and any bubblewrap around that. */
export async function findLaunched(folder: SessionFolder): Promise<ProcessIdentity[]> {
  const path = folder.realPath();
  const own = (await listLaunched()).filter((entry) => entry.folder === path);
  return identifyKillable(own.map(({ pid }) => pid));
}

/** Leaves out the processes that have ended, and those that this one may not signal. */
export function identifyKillable(pids: number[]): ProcessIdentity[] {
  return pids.filter(maySignal).flatMap((pid) => identify(pid) ?? []);
}

/** Kills `known`, and then whatever `findMore` finds, until nothing is left. */
export async function killAll(
  known: ProcessIdentity[],
  findMore: () => Promise<ProcessIdentity[]> = async () => [],
): Promise<void> {
  const deadline = Date.now() + KILL_TIMEOUT_MS;
  let left = known;
  for (;;) {
    left = left.filter(isAlive);
    if (left.length === 0) left = await findMore();
    const [first] = left;
    if (!first) return;
    if (Date.now() > deadline) {
      throw new NetclodeError(
        "failed",
        `The session's process ${first.pid} does not end. It may be stuck on a disk; try again.`,
      );
    }
    for (const identity of left) signalProcess(identity, "SIGKILL");
    await sleep(CHECK_MS);
  }
}

function roleOf(command: string): Launched["role"] | undefined {
  if (command.startsWith(AGENT_TITLE)) return "agent";
  if (!command.includes(" --session ")) return undefined;
  return command.includes(" --info-fd ") ? "bubblewrap" : "starting";
}

function asAgent({ pid, parent, role }: Launched, own: Launched[]): FoundAgent | undefined {
  const parentRole = own.find((entry) => entry.pid === parent)?.role;
  // Between fork and exec, an agent's child looks just like it.
  if (role !== "agent" || parentRole === "agent") return undefined;
  const isolated = parentRole === "bubblewrap";
  const first = identify(isolated ? parent : pid);
  const itself = identify(pid);
  return first && itself && { record: { ...first, isolated }, process: itself };
}

/** What the user started with sudo is beyond reach, and must not keep a session from being paused or deleted. */
function maySignal(pid: number): boolean {
  try {
    // Signal 0 only checks.
    process.kill(pid, 0);
    return true;
  } catch (error) {
    return !hasCode(error, "EPERM");
  }
}
