// Adds the default folders and shell files that a home lacks. What is there is the user's, and stays as it is.
import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { hasCode, messageOf } from "#lib/base/errors.js";
import { DEFAULT_SHELL_FILES } from "#lib/host/default-shell-files.js";
import type { Logger } from "#lib/host/logger.js";

/** Without .local/lib, `npm ls -g` would fail until a package has been installed. */
const FOLDERS = ["workspace", ".local/share/mise", ".local/bin", ".local/lib", ".cache", ".claude", ".netclode"];

/** Never throws: a full or damaged home must not keep the user out. */
export function addHomeDefaults(home: string, log: Logger): void {
  const attempt = (name: string, make: (path: string) => void): void => {
    try {
      make(join(home, name));
    } catch (error) {
      if (!hasCode(error, "EEXIST")) log.warn({ name, reason: messageOf(error) }, "cannot furnish the home");
    }
  };
  for (const folder of FOLDERS) attempt(folder, (path) => mkdirSync(path, { recursive: true }));
  for (const [name, contents] of DEFAULT_SHELL_FILES) attempt(name, (path) => createFile(path, contents));
}

function createFile(path: string, contents: string): void {
  try {
    writeFileSync(path, contents, { flag: "wx" });
  } catch (error) {
    // An empty file would pass for the user's own at the next start.
    if (hasCode(error, "ENOSPC", "EDQUOT")) rmSync(path, { force: true });
    throw error;
  }
}
