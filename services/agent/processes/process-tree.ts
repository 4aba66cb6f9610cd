// Ends a process together with everything that it started.
import { execFile } from "node:child_process";
import { hasCode } from "#lib/base/errors.js";
import { sleep } from "#lib/base/waiting.js";
import { listProcesses, type ProcessEntry } from "./process-table.js";

/** How long processes get to end by themselves. */
const GRACE_MS = 1_000;
/** How long SIGKILL is repeated for a tree that keeps forking. */
const KILL_MS = 2_000;
const CHECK_MS = 20;

/**
 * Sends `firstSignal` to `leader`, its descendants and the other members of their Unix sessions, and then kills those
 * that remain. `leader` must lead a session of its own. Only a daemon that has left both the tree and those sessions is
 * missed.
 */
export async function endProcessTree(leader: number, firstSignal: NodeJS.Signals = "SIGHUP"): Promise<void> {
  // Once a parent has gone, its session is all that ties its children to the tree.
  const sessions = new Set([`${leader}`]);
  const members = (): number[] => treeOf(listProcesses(), leader, sessions);
  const startedAt = Date.now();
  let pids = members();
  signalAll(pids, firstSignal);
  signalAll(pids, "SIGCONT");
  while (pids.length > 0 && Date.now() - startedAt < GRACE_MS + KILL_MS) {
    if (Date.now() - startedAt >= GRACE_MS) signalAll(pids, "SIGKILL");
    await sleep(CHECK_MS);
    pids = members();
  }
}

export function signalAll(pids: readonly number[], signal: NodeJS.Signals): void {
  const refused: number[] = [];
  for (const pid of pids) {
    try {
      process.kill(pid, signal);
    } catch (error) {
      if (hasCode(error, "EPERM")) refused.push(pid);
    }
  }
  // What the user started with sudo is root's. Where there is no sudo, there are no such processes either.
  if (refused.length > 0) execFile("sudo", ["-n", "kill", "-s", signal.slice(3), ...refused.map(String)], () => {});
}

/** The ids of the processes in the tree. It adds the sessions that it comes across to `sessions`. */
function treeOf(table: ProcessEntry[], leader: number, sessions: Set<string>): number[] {
  // Between fork and setsid, a child is still in the agent's own session.
  const ownSession = table.find(({ pid }) => pid === process.pid)?.session;
  const members = new Set<number>();
  let sizeBefore: number;
  do {
    sizeBefore = members.size;
    for (const { pid, parent, session } of table) {
      const isMember = pid === leader || members.has(parent) || sessions.has(session);
      if (!isMember) continue;
      members.add(pid);
      if (session !== ownSession) sessions.add(session);
    }
  } while (members.size > sizeBefore);
  return [...members];
}
