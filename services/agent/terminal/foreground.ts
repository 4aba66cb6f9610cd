// Whether the program in a terminal's foreground is computing, or is waiting for a processor to do so.
import { readdirSync, readFileSync } from "node:fs";
import { statFields } from "../../../proto/node/process-identity.js";

/** Places in `statFields`. */
const STATE = 0;
const GROUP = 2;
const FOREGROUND_GROUP = 5;

/** Finds the foreground's processes once. The result tells whether they are busy now, and is always false on macOS. */
export function watchForeground(shellPid: number): () => boolean {
  const group = statOf(`${shellPid}`)[FOREGROUND_GROUP];
  const pids = group === undefined ? [] : idsIn("/proc").filter((pid) => statOf(pid)[GROUP] === group);
  const isBusy = (pid: string): boolean =>
    idsIn(`/proc/${pid}/task`).some((thread) => statOf(`${pid}/task/${thread}`)[STATE] === "R");
  return () => pids.some(isBusy);
}

function idsIn(folder: string): string[] {
  try {
    return readdirSync(folder).filter((name) => /^\d+$/.test(name));
  } catch {
    // The process has ended.
    return [];
  }
}

function statOf(path: string): string[] {
  try {
    return statFields(readFileSync(`/proc/${path}/stat`, "utf8"));
  } catch {
    return [];
  }
}
