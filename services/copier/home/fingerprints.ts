// Finds the large folders of a home in which nothing has changed, so that a snapshot need not go through them again.
// It goes by what restic goes by: each entry's inode, size and times. No program can set a ctime.
//
// It reads by path, as restic does, which takes half the time of going through `Folder`. It opens no file, so a link
// that a program puts in its way only makes a folder count as changed.

import { createHash, randomUUID } from "node:crypto";
import { type BigIntStats, lstatSync, readdirSync } from "node:fs";
import { dirname, join } from "node:path";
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

const STAT_OPTIONS = { bigint: true, throwIfNoEntry: false } as const;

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

  /** `path` is empty for the home. With `isListed` false, none of the folders inside can be skipped. */
  async function hashOfEntries(path: string, isListed: boolean): Promise<string> {
    const prefix = path && `${path}/`;
    const names = readdirSync(`${home}/${path}`);
    const hash = createHash("sha256");
    for (const name of names) {
      if (++count % 500 === 0) {
        onCount(count);
        await pace();
      }
      if (signal.aborted) break;
      // A name that is not UTF-8 cannot be looked up as text, so it counts as changed.
      const stats = isGarbled(name) ? undefined : lstatSync(`${home}/${prefix}${name}`, STAT_OPTIONS);
      let value = stats ? stampOf(stats) : randomUUID();
      if (stats?.isDirectory()) {
        const canBeSkipped = isListed && names.length <= MAX_ENTRIES_BESIDE && isSkippablePath(prefix + name);
        value = await hashOfFolder(prefix + name, value, canBeSkipped);
      }
      hash.update(`${name}/${value}/`);
    }
    return hash.digest("base64");
  }

  async function hashOfFolder(path: string, stamp: string, canBeSkipped: boolean): Promise<string> {
    const fingerprint = { stamp, hash: "", entries: 0 };
    if (canBeSkipped && found.size < MAX_FOLDERS) found.set(path, fingerprint);
    const countBefore = count;
    // A folder that cannot be read counts as changed. restic will say what is wrong with it.
    fingerprint.hash = `${stamp} ${await hashOfEntries(path, canBeSkipped).catch(() => randomUUID())}`;
    fingerprint.entries = count - countBefore;
    if (fingerprint.entries < MIN_ENTRIES) found.delete(path);
    return fingerprint.hash;
  }

  await hashOfEntries("", true);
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

function stampOf({ dev, ino, size, mtimeNs, ctimeNs }: BigIntStats): string {
  return `${dev} ${ino} ${size} ${mtimeNs} ${ctimeNs}`;
}

function isSkippablePath(path: string): boolean {
  return Buffer.byteLength(path) <= MAX_PATH_BYTES && !LOGINS.includes(path);
}
