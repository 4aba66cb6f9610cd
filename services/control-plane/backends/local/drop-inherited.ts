// Drops what the control plane has inherited from the command that happened to start it, and would hand on to sessions.
import { closeSync, readdirSync } from "node:fs";
import { isAbsolute } from "node:path";
import { readProc } from "#lib/host/processes.js";

const O_CLOEXEC = 0o2000000;

/** Signals need nothing here: Node resets those that are ignored or blocked, for itself and for its children. */
export function dropInheritedState(env: NodeJS.ProcessEnv): void {
  process.umask(0o022);
  closeInheritedDescriptors();
  // Staying in the command's folder would keep its disk from being unmounted. A certificate is read again later.
  const files = [env.NETCLODE_TLS_CERT_FILE, env.NETCLODE_TLS_KEY_FILE];
  if (files.every((path) => !path || isAbsolute(path))) process.chdir("/");
}

/**
 * After `exec 200>lock; flock 200` in a script, every sandbox would hold that lock, and could write to the file.
 * Node passes on such high descriptors on Linux alone. All that it opens itself is marked close-on-exec.
 */
function closeInheritedDescriptors(): void {
  if (process.platform !== "linux") return;
  for (const fd of readdirSync("/proc/self/fd").map(Number)) {
    const flags = /^flags:\s+(\d+)/m.exec(readProc(process.pid, `fdinfo/${fd}`))?.[1];
    if (fd > 2 && flags !== undefined && (Number.parseInt(flags, 8) & O_CLOEXEC) === 0) closeSync(fd);
  }
}
