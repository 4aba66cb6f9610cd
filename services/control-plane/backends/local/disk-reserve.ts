// Keeps a little disk space in hand, so that a user whose disk is full can still get in to free some.
import { rm, stat, statfs, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { KIB } from "../../../../proto/limits.js";

/** Enough for the few small files that starting the server and an agent writes. */
const RESERVE_BYTES = 256 * KIB;

/** Call before a start. It gives the reserve up when the disk is nearly full, and makes it when there is room. */
export async function balanceDiskReserve(stateDir: string): Promise<void> {
  const path = join(stateDir, "reserve");
  try {
    const { bavail, bsize } = await statfs(stateDir);
    const freeBytes = bavail * bsize;
    if (freeBytes < RESERVE_BYTES / 4) await rm(path, { force: true });
    else if (freeBytes > 2 * RESERVE_BYTES) await stat(path).catch(() => writeFile(path, Buffer.alloc(RESERVE_BYTES)));
  } catch {
    // The start itself will say what is wrong with the disk.
  }
}
