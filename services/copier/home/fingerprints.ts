// Finds the large folders of a home in which nothing has changed, so that a snapshot need not go through them again.
// It goes by what restic goes by: each entry's inode, size and times. No program can set a ctime.

import { createHash, randomUUID } from "node:crypto";
import { type BigIntStats, lstatSync } from "node:fs";
import { dirname, join } from "node:path";
import { Folder } from "./folder.js";
import { pace } from "./pace.js";
import { LOGINS } from "./special-paths.js";
import { isGarbled } from "./walk.js";

/** restic gets through a folder with fewer entries, at all depths, in a few milliseconds. */
const MIN_ENTRIES = 100;
// Past any of the limits below, restic goes through a folder as if it had changed.
const MAX_FOLDERS = 20_000;
/** To skip a folder, the copier must hold the records of all that lies beside it. */
const MAX_ENTRIES_BESIDE = 10_000;
// These two bound restic's command line.
const MAX_SKIPPED = 2_000;
const MAX_PATH_BYTES = 200;

export interface Fingerprint {
  /** Of the folder itself. It changes when the folder is moved, or gains or loses an entry. */
  stamp: string;
  /** Of the folder and all that is in it. */
  hash: string;
  entries: number;
}

/** By the path in the home. Each folder comes just before those inside it. */
export type Fingerprints = Map<string, Fingerprint>;

export async function takeFingerprints(
  home: string,
  signal: AbortSignal,
  onCount: (entries: number) => void,
): Promise<Fingerprints> {
  const found: Fingerprints = new Map();
  let count = 0;

  /** `prefix` starts the paths of the folder's entries. It is undefined where none of them can be skipped. */
  async function hashOfEntries(folder: Folder, prefix: string | undefined): Promise<string> {
    const hash = createHash("sha256");
    const names = folder.names();
    for (const name of names) {
      if (++count % 500 === 0) {
        onCount(count);
        await pace();
      }
      if (signal.aborted) break;
      const stats = folder.statOf(name);
      let value = stampOf(stats);
      if (stats?.isDirectory()) {
        const path = prefix !== undefined && names.length <= MAX_ENTRIES_BESIDE ? prefix + name : undefined;
        value = await hashOfFolder(folder, name, value, path !== undefined && canBeSkipped(path) ? path : undefined);
      }
      hash.update(name).update(`/${value}/`);
    }
    return hash.digest("base64");
  }

  async function hashOfFolder(parent: Folder, name: Buffer, stamp: string, path: string | undefined): Promise<string> {
    const fingerprint = { stamp, hash: "", entries: 0 };
    if (path && found.size < MAX_FOLDERS) found.set(path, fingerprint);
    const countBefore = count;
    const inside = await parent.enter(name, (inner) => hashOfEntries(inner, path && `${path}/`)).catch(() => undefined);
    // A folder that cannot be read counts as changed. restic will say what is wrong with it.
    fingerprint.hash = `${stamp} ${inside ?? randomUUID()}`;
    fingerprint.entries = count - countBefore;
    if (path && fingerprint.entries < MIN_ENTRIES) found.delete(path);
    return fingerprint.hash;
  }

  await Folder.use(home, (folder) => hashOfEntries(folder, ""));
  signal.throwIfAborted();
  return found;
}

/** The paths of the largest folders that are the same in both. None lies in another. */
export function unchangedFolders(before: Fingerprints, now: Fingerprints): string[] {
  const unchanged: { path: string; entries: number }[] = [];
  for (const [path, { hash, entries }] of now) {
    const last = unchanged.at(-1);
    if (last && path.startsWith(`${last.path}/`)) continue;
    // The home's own entries are never skipped, since restic refuses a snapshot that has none.
    if (path.includes("/") && before.get(path)?.hash === hash) unchanged.push({ path, entries });
  }
  unchanged.sort((a, b) => b.entries - a.entries);
  return unchanged.slice(0, MAX_SKIPPED).map(({ path }) => path);
}

/**
 * Leaves out what lies in a folder that may have moved since the fingerprints were taken. restic reads by path, so it
 * may have stored something else under those paths, and a move does not show in the fingerprints further down.
 */
export function withoutMoved(home: string, fingerprints: Fingerprints): Fingerprints {
  const kept: Fingerprints = new Map();
  const unmoved = new Set(["."]);
  for (const [path, fingerprint] of fingerprints) {
    if (!unmoved.has(dirname(path))) continue;
    kept.set(path, fingerprint);
    try {
      if (stampOf(lstatSync(join(home, path), { bigint: true })) === fingerprint.stamp) unmoved.add(path);
    } catch {
      // It has gone.
    }
  }
  return kept;
}

function stampOf(stats: BigIntStats | undefined): string {
  return stats ? `${stats.dev} ${stats.ino} ${stats.size} ${stats.mtimeNs} ${stats.ctimeNs}` : "gone";
}

function canBeSkipped(path: string): boolean {
  return Buffer.byteLength(path) <= MAX_PATH_BYTES && !isGarbled(path) && !LOGINS.includes(path);
}
