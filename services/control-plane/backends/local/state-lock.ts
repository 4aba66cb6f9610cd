// Lets one control plane at a time use a state folder, and survives one that was killed.
//
// Each holder makes the link `lock/N`, naming its process. A newcomer that finds the highest one dead makes
// N + 1, which only one can. Replacing a dead lock in place could remove a live one instead.
import { mkdir, readdir, readlink, rm, symlink } from "node:fs/promises";
import { join } from "node:path";
import { hasCode, NetclodeError } from "../../../../proto/errors.js";
import { identify, isAlive, type ProcessIdentity } from "../../../../proto/node/process-identity.js";

/** Holds the lock until this process ends, and returns the process's identity. */
export async function lockStateDir(stateDir: string): Promise<ProcessIdentity> {
  const self = identify(process.pid);
  if (!self) throw new NetclodeError("failed", "Cannot read this process's start time. Is /proc mounted?");
  const folder = join(stateDir, "lock");
  await mkdir(folder, { recursive: true });
  const generations = async (): Promise<number[]> => (await readdir(folder)).map(Number).filter(Number.isInteger);
  for (;;) {
    const highest = Math.max(0, ...(await generations()));
    const [pid = "0", ...started] = (await readlink(join(folder, `${highest}`)).catch(() => "")).split("@");
    if (Number(pid) === self.pid && started.join("@") === self.started) {
      for (const old of await generations()) if (old < highest) await rm(join(folder, `${old}`), { force: true });
      return self;
    }
    if (isAlive({ pid: Number(pid), started: started.join("@") })) {
      throw new NetclodeError(
        "conflict",
        `A control plane is already running here, as process ${pid}. Stop it with \`netclode server stop\`.`,
      );
    }
    await symlink(`${self.pid}@${self.started}`, join(folder, `${highest + 1}`)).catch((error: unknown) => {
      if (!hasCode(error, "EEXIST")) throw error;
    });
  }
}
