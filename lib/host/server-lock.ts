// Reads the lock by which one control plane at a time holds a state folder.
//
// Each holder makes the link `lock/N`, whose target names its process, and the highest N counts. Links are used
// because making one is atomic, and takes no room on a full disk.
import { readdirSync, readlinkSync, realpathSync } from "node:fs";
import { isAbsolute, join } from "node:path";
import { isAlive, type ProcessIdentity } from "./process-identity.js";
import { readProc } from "./processes.js";
import type { LocalFiles } from "./state-folder.js";

const STATE_DIR_VARIABLE = "NETCLODE_STATE_DIR=";

export interface Lock {
  /** Zero if nobody has held it. */
  generation: number;
  path: string;
  /** Undefined if the last holder has ended. */
  holder: ProcessIdentity | undefined;
}

export function readLock(files: LocalFiles): Lock {
  const generation = Math.max(0, ...lockGenerations(files));
  const path = join(files.lockDir, `${generation}`);
  const [pid = "0", ...started] = readLink(path).split("@");
  const named = { pid: Number(pid), started: started.join("@") };
  return { generation, path, holder: isServerOf(files, named) ? named : undefined };
}

export function lockGenerations({ lockDir }: LocalFiles): number[] {
  try {
    return readdirSync(lockDir).map(Number).filter(Number.isInteger);
  } catch {
    return [];
  }
}

/** Whether the process is alive and, as far as the system shows, does not serve a folder that this is a copy of. */
export function isServerOf({ stateDir }: LocalFiles, identity: ProcessIdentity): boolean {
  if (!isAlive(identity)) return false;
  const variables = readProc(identity.pid, "environ").split("\0");
  const served = variables.find((entry) => entry.startsWith(STATE_DIR_VARIABLE))?.slice(STATE_DIR_VARIABLE.length);
  try {
    return served === undefined || !isAbsolute(served) || realpathSync(served) === realpathSync(stateDir);
  } catch {
    // The folder has been moved since it started.
    return true;
  }
}

/** Empty if there is no such link. */
export function readLink(path: string): string {
  try {
    return readlinkSync(path);
  } catch {
    return "";
  }
}
