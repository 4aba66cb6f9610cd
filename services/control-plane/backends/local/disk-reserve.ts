// Keeps a little disk space in hand, so that a user whose disk is full can still get in to free some.
import { existsSync } from "node:fs";
import { rm, statfs, writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { StateFolder } from "#lib/host/state-folder.js";
import { KIB } from "#proto/limits.js";

/** Enough for the few small files that starting the server and an agent writes. */
const RESERVE_BYTES = 256 * KIB;
/** For the server's socket, its two files that say where it is, and its successor's lock. */
const SPARE_FILES = 4;

/** Call before a start. It gives the reserve up when the disk is nearly full, and makes it when there is room. */
export async function balanceDiskReserve(stateDir: string): Promise<void> {
  const path = join(stateDir, "reserve");
  try {
    const { bavail, bsize } = await statfs(stateDir);
    const freeBytes = bavail * bsize;
    if (freeBytes < RESERVE_BYTES / 4) await rm(path, { force: true });
    else if (freeBytes > 2 * RESERVE_BYTES && !existsSync(path)) await writeFile(path, Buffer.alloc(RESERVE_BYTES));
  } catch {
    // The start itself will say what is wrong with the disk.
  }
}

/** Call before the server makes its own files, which then have room even on a disk that is out of inodes. */
export async function releaseSpareFiles({ lockDir }: StateFolder): Promise<void> {
  for (const path of spareFiles(lockDir)) await rm(path, { force: true });
}

/** Call once the server has made its own files, and again once it has removed them. */
export async function keepSpareFiles({ lockDir }: StateFolder): Promise<void> {
  for (const path of spareFiles(lockDir)) await writeFile(path, "").catch(() => {});
}

function spareFiles(lockDir: string): string[] {
  return Array.from({ length: SPARE_FILES }, (_, at) => join(lockDir, `spare-${at}`));
}
