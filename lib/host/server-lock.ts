// Reads the lock by which one control plane at a time holds a state folder.
//
// Each holder makes the symlink `lock/N`, whose target is "PID@STARTED", and the highest N counts. Symlinks are used
// because making one is atomic, and takes no room on a full disk.
import { readdirSync, readlinkSync, realpathSync } from "node:fs";
import { isAbsolute, join } from "node:path";
import { isAlive, type ProcessIdentity } from "./process-identity.js";
import { readProc } from "./processes.js";
import type { StateFolder } from "./state-folder.js";

const STATE_DIR_VARIABLE = "NETCLODE_STATE_DIR=";

export interface Lock {
  /** Zero if nobody has held it. */
  generation: number;
  path: string;
  /** Undefined if the last holder has ended. */
  holder: ProcessIdentity | undefined;
}

export function readLock(files: StateFolder): Lock {
  const generation = Math.max(0, ...lockGenerations(files));
  const path = join(files.lockDir, `${generation}`);
  const [pid = "0", ...started] = readSymlink(path).split("@");
  const named = { pid: Number(pid), started: started.join("@") };
  return { generation, path, holder: isServerOf(files, named) ? named : undefined };
}

export function lockGenerations({ lockDir }: StateFolder): number[] {
  try {
    return readdirSync(lockDir).map(Number).filter(Number.isInteger);
  } catch {
    return [];
  }
}

/**
 * Whether the process is alive and serves this state folder. A copy of a state folder has a lock that names the
 * original's server, so the process's own folder is compared with this one. Only Linux shows that folder. Elsewhere,
 * any process that is alive counts.
 */
export function isServerOf({ stateDir }: StateFolder, identity: ProcessIdentity): boolean {
  if (!isAlive(identity)) return false;
  const variables = readProc(identity.pid, "environ").split("\0");
  const served = variables.find((entry) => entry.startsWith(STATE_DIR_VARIABLE))?.slice(STATE_DIR_VARIABLE.length);
  try {
    return served === undefined || !isAbsolute(served) || realpathSync(served) === realpathSync(stateDir);
  } catch {
    // The folder has been moved since the server started.
    return true;
  }
}

/** Empty if there is no such symlink. */
export function readSymlink(path: string): string {
  try {
    return readlinkSync(path);
  } catch {
    return "";
  }
}
