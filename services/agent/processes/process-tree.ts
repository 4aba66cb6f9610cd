// Ends a process together with everything that it started.
import { execFile } from "node:child_process";
import { hasCode } from "../../../lib/base/errors.js";
import { sleep } from "../../../lib/base/waiting.js";
import { listProcesses, type ProcessEntry } from "./process-table.js";

/** How long processes get to end by themselves. */
const GRACE_MS = 1_000;
/** How long SIGKILL is repeated for a tree that keeps forking. */
const KILL_MS = 2_000;
const CHECK_MS = 20;

/**
 * Sends `first` to `leader`, its descendants and the other members of their sessions, and then kills those that
 * remain. `leader` must lead a session of its own. Only a daemon that has left both is missed.
 */
export async function endProcessTree(leader: number, first: NodeJS.Signals = "SIGHUP"): Promise<void> {
  // Once a parent has gone, its session is all that ties its children to the tree.
  const sessions = new Set([`${leader}`]);
  const members = (): number[] => treeOf(listProcesses(), leader, sessions);
  const startedAt = Date.now();
  let pids = members();
  signalAll(pids, first);
  signalAll(pids, "SIGCONT");
  while (pids.length > 0 && Date.now() - startedAt < GRACE_MS + KILL_MS) {
    if (Date.now() - startedAt >= GRACE_MS) signalAll(pids, "SIGKILL");
    await sleep(CHECK_MS);
    pids = members();
  }
}

export function signalAll(pids: readonly number[], signal: NodeJS.Signals): void {
  const refused = pids.filter((pid) => {
    try {
      return !process.kill(pid, signal);
    } catch (error) {
      return hasCode(error, "EPERM");
    }
  });
  // What the user started with sudo is root's. Where there is no sudo, there are no such processes either.
  if (refused.length > 0) execFile("sudo", ["-n", "kill", "-s", signal.slice(3), ...refused.map(String)], () => {});
}

/** Adds the sessions that it comes across to `sessions`. */
function treeOf(table: ProcessEntry[], leader: number, sessions: Set<string>): number[] {
  // Between fork and setsid, a child is still in the agent's own session.
  const ownSession = table.find(({ pid }) => pid === process.pid)?.session;
  const members = new Set<number>();
  for (let size = -1; size !== members.size; ) {
    size = members.size;
    for (const { pid, parent, session } of table) {
      if (pid !== leader && !members.has(parent) && !sessions.has(session)) continue;
      members.add(pid);
      if (session !== ownSession) sessions.add(session);
    }
  }
  return [...members];
}
