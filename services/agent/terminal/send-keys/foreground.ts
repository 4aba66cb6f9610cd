// Whether the program in a terminal's foreground is computing, or is waiting for a processor to do so.
import { readdirSync } from "node:fs";
import { statFields } from "#lib/host/process-identity.js";
import { procIds, readProc } from "#lib/host/processes.js";
import { foregroundGroup } from "../../processes/foreground-program.js";

/** Indexes into the result of `statFields`. */
const STATE = 0;
const GROUP = 2;

/** Finds the foreground's processes once. The result tells whether they are busy now, and is always false on macOS. */
export function watchForeground(shellPid: number): () => boolean {
  const group = process.platform === "linux" ? foregroundGroup(shellPid)?.toString() : undefined;
  const pids = group === undefined ? [] : procIds().filter((pid) => statFields(readProc(pid, "stat"))[GROUP] === group);
  const isBusy = (pid: number): boolean =>
    threadsOf(pid).some((thread) => statFields(readProc(pid, `task/${thread}/stat`))[STATE] === "R");
  return () => pids.some(isBusy);
}

function threadsOf(pid: number): string[] {
  try {
    return readdirSync(`/proc/${pid}/task`);
  } catch {
    // The process has ended.
    return [];
  }
}
