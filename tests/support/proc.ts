// What Linux knows of a process.
import { readdirSync, readFileSync } from "node:fs";
import { statFields } from "#lib/host/process-identity.js";

export function residentMib(pid: number) {
  return Number(/VmRSS:\s+(\d+)/.exec(readFileSync(`/proc/${pid}/status`, "utf8"))[1]) / 1024;
}

/** The most that it has ever held, or 0 once it has ended. */
export function peakResidentMib(pid: number) {
  try {
    return Number(/VmHWM:\s+(\d+)/.exec(readFileSync(`/proc/${pid}/status`, "utf8"))[1]) / 1024;
  } catch {
    return 0;
  }
}

/** Processor time so far, in hundredths of a second. */
export function cpuTicks(pid: number) {
  const fields = statFields(readFileSync(`/proc/${pid}/stat`, "latin1"));
  return Number(fields[11]) + Number(fields[12]);
}

export function descriptors(pid: number) {
  return readdirSync(`/proc/${pid}/fd`).length;
}

/** How often any of its threads has gone to sleep, and so how often one has woken. */
export function wakeups(pid: number) {
  const ofThread = (thread: string) =>
    /^voluntary_ctxt_switches:\s+(\d+)/m.exec(readFileSync(`/proc/${pid}/task/${thread}/status`, "utf8"))[1];
  return readdirSync(`/proc/${pid}/task`).reduce((sum, thread) => sum + Number(ofThread(thread)), 0);
}

/** The host's id for the agent of a local session, which is the first child of the sandbox's init. */
export function agentPid(host: { sandboxProcess(id: string): { pid: number; isolated: boolean } }, id: string) {
  const { pid, isolated } = host.sandboxProcess(id);
  if (!isolated) return pid;
  const isChild = (entry: string) => {
    try {
      return (
        readFileSync(`/proc/${entry}/stat`, "latin1").includes("(netclode-agent) ") &&
        statFields(readFileSync(`/proc/${entry}/stat`, "latin1"))[1] === `${pid}`
      );
    } catch {
      return false;
    }
  };
  return Number(readdirSync("/proc").find(isChild));
}

/** The copiers of the local sessions under `stateDir`, or of just one of them. The bubblewraps around them are left out. */
export function copierPids(stateDir: string, id = "") {
  return readdirSync("/proc").flatMap((pid) => {
    try {
      const [, script, ...flags] = readFileSync(`/proc/${pid}/cmdline`, "utf8").split("\0");
      const isCopier = script.endsWith("/copier/main.js");
      return isCopier && flags.join(" ").includes(`--folder ${stateDir}/sessions/${id}`) ? [Number(pid)] : [];
    } catch {
      return [];
    }
  });
}
