// Sets up the agent's own commands in the session: a script on PATH, and the place for the socket that it talks to.
import { mkdirSync, mkdtempSync, readFileSync, renameSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, dirname, join } from "node:path";
import { hasCode } from "#lib/base/errors.js";

/** The limit on macOS, which is the shorter. Node cuts a longer path silently. */
const MAX_SOCKET_PATH_BYTES = 103;

/**
 * Returns where to listen. That is `inHome` if it is short enough, since people empty /tmp. Otherwise `inHome` becomes
 * a link to a short path.
 */
export function socketPath(inHome: string): string {
  rmSync(inHome, { force: true });
  if (Buffer.byteLength(inHome) <= MAX_SOCKET_PATH_BYTES) return inHome;
  const short = join(mkdtempSync(join(tmpdir(), "netclode-")), basename(inHome));
  symlinkSync(short, inHome);
  return short;
}

/** Writes `script` to `path`, in the agent's own folder, and links to it from ~/.local/bin. */
export function installScript(path: string, script: string, home: string): void {
  mkdirSync(dirname(path), { recursive: true });
  if (contentsOf(path) !== script) {
    writeFileSync(`${path}.new`, script, { mode: 0o755 });
    renameSync(`${path}.new`, path);
  }
  try {
    // This folder stays on PATH even where /etc/profile sets it afresh. A program of the user's own there is kept.
    symlinkSync(path, join(home, ".local/bin", basename(path)));
  } catch (error) {
    if (!hasCode(error, "EEXIST")) throw error;
  }
}

function contentsOf(path: string): string | undefined {
  try {
    return readFileSync(path, "utf8");
  } catch {
    return undefined;
  }
}
