// Sets up the agent's own commands in the session: a script on PATH, and the place for the socket that it talks to.
import {
  mkdirSync,
  mkdtempSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { basename, dirname, join } from "node:path";
import { hasCode } from "#lib/base/errors.js";
import { KIB } from "#proto/limits.js";

/** The limit on macOS, which is the shorter. Node cuts a longer path silently. */
const MAX_SOCKET_PATH_BYTES = 103;
/** A larger file is not one of the agent's scripts, and is not read. */
const MAX_SCRIPT_BYTES = 64 * KIB;

export const SCRIPT_MARK = "The agent writes this file at each start.";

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

/**
 * Writes `script` to `path`, in the agent's own folder, and links to it from ~/.local/bin. The script must hold
 * `SCRIPT_MARK`. A file there without it is kept: the user has copied a program of their own over the link.
 */
export function installScript(path: string, script: string, home: string): void {
  mkdirSync(dirname(path), { recursive: true });
  if (isMissingOrOutdated(path, script)) {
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

function isMissingOrOutdated(path: string, script: string): boolean {
  const stats = statSync(path, { throwIfNoEntry: false });
  if (!stats) return true;
  if (!stats.isFile() || stats.size > MAX_SCRIPT_BYTES) return false;
  const contents = readFileSync(path, "utf8");
  return contents !== script && (contents === "" || contents.includes(SCRIPT_MARK));
}
