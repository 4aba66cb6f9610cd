// Finds the control plane that runs on this machine, even if server.json is lost or could not be written.
import { lstatSync, readFileSync } from "node:fs";
import { isServerOf, readLink, readLock } from "../../../../lib/host/server-lock.js";
import type { LocalFiles, ServerFile } from "../../../../lib/host/state-folder.js";

/** A server says where it is within this long of opening its socket. */
const ANNOUNCE_MS = 2_000;

/** Undefined also while it is still starting, or already stopping. */
export function findRunningServer(files: LocalFiles): ServerFile | undefined {
  const stored = readServerFile(files);
  if (stored && isServerOf(files, stored)) return stored;

  const { holder, path } = readLock(files);
  if (!holder) return undefined;
  const [pid, url] = readLink(files.addressLink).split(" ");
  if (Number(pid) === holder.pid && url) return { ...holder, url };

  // An earlier version makes no such link. A socket that is older than its lock is that of a server that was killed.
  const lockedAt = lstatSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;
  const listenedAt = lstatSync(files.socket, { throwIfNoEntry: false })?.mtimeMs ?? -1;
  if (listenedAt < lockedAt || Date.now() - listenedAt < ANNOUNCE_MS) return undefined;
  return { ...holder, url: `http://127.0.0.1:${files.lastPort() ?? 0}` };
}

function readServerFile({ serverFile }: LocalFiles): ServerFile | undefined {
  try {
    const { pid, started, url } = JSON.parse(readFileSync(serverFile, "utf8")) as Record<string, unknown>;
    const isWhole = typeof pid === "number" && typeof started === "string" && typeof url === "string";
    return isWhole ? { pid, started, url } : undefined;
  } catch {
    return undefined;
  }
}
