// Finds the control plane that runs on this machine, even if server.json is lost or could not be written.
import { lstatSync, readFileSync } from "node:fs";
import { isServerOf, readLock, readSymlink } from "#lib/host/server-lock.js";
import type { ServerFile, StateFolder } from "#lib/host/state-folder.js";

/** A server writes down its address within this time of opening its socket. */
const ANNOUNCE_MS = 2_000;

/** Returns undefined if there is no server, and also while one is still starting or already stopping. */
export function findRunningServer(files: StateFolder): ServerFile | undefined {
  const stored = readServerFile(files);
  if (stored && isServerOf(files, stored)) return stored;

  const { holder, path } = readLock(files);
  if (!holder) return undefined;
  const [pid, url] = readSymlink(files.addressSymlink).split(" ");
  if (Number(pid) === holder.pid && url) return { ...holder, url };

  // An earlier version makes no address symlink, so its socket has to tell. A socket that is older than the lock was
  // left by a server that was killed.
  const lockedAt = lstatSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;
  const listenedAt = lstatSync(files.socket, { throwIfNoEntry: false })?.mtimeMs ?? -1;
  if (listenedAt < lockedAt || Date.now() - listenedAt < ANNOUNCE_MS) return undefined;
  return { ...holder, url: `http://127.0.0.1:${files.lastPort() ?? 0}` };
}

function readServerFile({ serverFile }: StateFolder): ServerFile | undefined {
  try {
    const { pid, started, url } = JSON.parse(readFileSync(serverFile, "utf8")) as Record<string, unknown>;
    const isWhole = typeof pid === "number" && typeof started === "string" && typeof url === "string";
    return isWhole ? { pid, started, url } : undefined;
  } catch {
    return undefined;
  }
}
