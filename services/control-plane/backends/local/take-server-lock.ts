// Lets one control plane at a time use a state folder, and survives one that was killed.
//
// A lock is a symlink with a number for a name. A control plane that finds the holder of lock N dead makes lock N + 1,
// which only one can do. If it replaced the dead lock instead, it might remove one that another had just made.
import { mkdir, rm, symlink } from "node:fs/promises";
import { join } from "node:path";
import { hasCode, NetclodeError } from "#lib/base/errors.js";
import { identify, type ProcessIdentity } from "#lib/host/process-identity.js";
import { lockGenerations, readLock, readSymlink } from "#lib/host/server-lock.js";
import type { StateFolder } from "#lib/host/state-folder.js";

/** Holds the lock until this process ends, and returns the process's identity. */
export async function takeServerLock(files: StateFolder): Promise<ProcessIdentity> {
  const self = identify(process.pid);
  if (!self) throw new NetclodeError("failed", "Cannot read this process's start time. Is /proc mounted?");
  await mkdir(files.lockDir, { recursive: true });
  const name = `${self.pid}@${self.started}`;
  for (;;) {
    const { generation, path, holder } = readLock(files);
    if (readSymlink(path) === name) {
      for (const old of lockGenerations(files)) {
        if (old < generation) await rm(join(files.lockDir, `${old}`), { force: true });
      }
      return self;
    }
    if (holder) {
      throw new NetclodeError(
        "conflict",
        `A control plane is already running here, as process ${holder.pid}. Stop it with \`netclode server stop\`.`,
      );
    }
    await symlink(name, join(files.lockDir, `${generation + 1}`)).catch((error: unknown) => {
      if (!hasCode(error, "EEXIST")) throw error;
    });
  }
}
