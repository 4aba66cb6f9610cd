// A file, folder or link in a snapshot, as `restic ls --json` describes it.

/** Go keeps the setuid, setgid and sticky bits apart from the permissions. */
const SPECIAL_BITS = [
  [1 << 23, 0o4000],
  [1 << 22, 0o2000],
  [1 << 20, 0o1000],
] as const;

export interface SavedEntry {
  /** Relative to the home. Each byte that is not UTF-8 is U+FFFD. */
  path: string;
  name: string;
  /** "file", "dir", "symlink", "fifo", "dev" or "chardev". */
  type: string;
  size: number;
  /** As chmod takes it. */
  mode: number;
  uid: number;
  gid: number;
  mtimeNs: bigint;
  ctimeNs: bigint;
}

interface ListedNode {
  path?: string;
  name: string;
  type: string;
  size?: number;
  mode?: number;
  uid: number;
  gid: number;
  mtime: string;
  ctime: string;
}

/** Undefined for the first line, which describes the snapshot itself. */
export function parseSavedEntry(line: string): SavedEntry | undefined {
  const { path, name, type, size = 0, mode: goMode = 0, uid, gid, mtime, ctime } = JSON.parse(line) as ListedNode;
  if (path === undefined) return undefined;
  let mode = goMode & 0o777;
  for (const [goBit, bit] of SPECIAL_BITS) {
    if (goMode & goBit) mode |= bit;
  }
  return { path: path.slice(1), name, type, size, mode, uid, gid, mtimeNs: toNs(mtime), ctimeNs: toNs(ctime) };
}

/** A Date holds only milliseconds, so the fraction is read apart. */
function toNs(time: string): bigint {
  const fraction = /\.(\d+)/.exec(time)?.[1] ?? "";
  const wholeMs = Date.parse(time.replace(/\.\d+/, "")) || 0;
  return BigInt(wholeMs) * 1_000_000n + BigInt(fraction.padEnd(9, "0"));
}
