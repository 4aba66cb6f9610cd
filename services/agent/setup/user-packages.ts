// Makes `npm i -g` and `pip install --user` install into ~/.local, which needs no sudo and survives a pause.
//
// npm's prefix is set in a global npmrc of netclode's own, which starts as a copy of the machine's. Each other way of
// setting it does harm. A variable would win over the user's ~/.npmrc, and nvm refuses to work with one. A line in
// ~/.npmrc upsets nvm too, and hides the machine's global npmrc, since npm looks for that under the prefix.
import { existsSync, readdirSync, readFileSync, realpathSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { hasCode, messageOf } from "#lib/base/errors.js";
import { replaceFile } from "#lib/host/atomic-file.js";
import type { Logger } from "#lib/host/logger.js";
import { requirePlainFile } from "#lib/host/stored-json.js";
import { MIB } from "#proto/limits.js";
import type { Environment } from "../processes/environment.js";

/** Where mise and nvm keep their versions of Node, within the home. */
const OWN_NODE_FOLDERS = [".local/share/mise/installs/node", ".nvm/versions/node"];
const BUNDLED_WITH_NODE = ["npm", "corepack"];
const MAX_NPMRC_BYTES = MIB;

/** Returns the variables for the user's processes. It never throws: a full or damaged home must still open. */
export async function setUpUserPackages(
  { home, ownFolder }: Pick<Environment, "home" | "ownFolder">,
  log: Logger,
  searchPath = process.env.PATH ?? "",
): Promise<Record<string, string>> {
  const prefix = join(home, ".local");
  const forPip = {
    // On macOS the default is under ~/Library, whose programs would not be on PATH.
    PYTHONUSERBASE: prefix,
    // Debian and Homebrew mark their Python as "externally managed", and pip then refuses even --user.
    PIP_BREAK_SYSTEM_PACKAGES: "1",
  };
  if (hasPackagesInOwnNode(home)) return forPip;
  const npmrc = join(ownFolder, "npmrc");
  try {
    const machineSettings = readText(findMachineNpmrc(searchPath));
    // Of two lines with the same key, npm takes the later.
    await writeIfChanged(npmrc, `${machineSettings}\nprefix=${JSON.stringify(prefix)}\n`);
  } catch (error) {
    log.warn({ reason: messageOf(error) }, "cannot set npm's prefix");
    return forPip;
  }
  return { ...forPip, NPM_CONFIG_GLOBALCONFIG: npmrc };
}

/** Such packages come first on PATH. With another prefix, npm could no longer update or remove them. */
function hasPackagesInOwnNode(home: string): boolean {
  const folders = OWN_NODE_FOLDERS.map((folder) => join(home, folder));
  const versions = folders.flatMap((folder) => namesIn(folder).map((version) => join(folder, version)));
  const packages = versions.flatMap((version) => namesIn(join(version, "lib/node_modules")));
  return packages.some((name) => !name.startsWith(".") && !BUNDLED_WITH_NODE.includes(name));
}

/** Follows npm's own rule, since asking npm would add its start-up time to every session's. */
function findMachineNpmrc(searchPath: string): string {
  const npm = findProgram("npm", searchPath);
  // Debian and Homebrew move the file, through the "builtin" npmrc that lies beside npm's bin folder.
  const builtin = npm ? readText(join(dirname(npm), "../npmrc")) : "";
  const setting = (key: string): string | undefined =>
    new RegExp(`^\\s*${key}\\s*=\\s*"?(/.*?)"?\\s*$`, "m").exec(builtin)?.[1];
  const node = findProgram("node", searchPath) ?? process.execPath;
  return setting("globalconfig") ?? join(setting("prefix") ?? dirname(dirname(node)), "etc/npmrc");
}

/** The real path of a program. A version manager's shim resolves to a file of another name, and does not count. */
function findProgram(name: "node" | "npm", searchPath: string): string | undefined {
  const candidates = searchPath.split(delimiter).map((folder) => join(folder, name));
  const realPaths = candidates.filter((path) => existsSync(path)).map((path) => realpathSync(path));
  return realPaths.find((path) => /\/(bin\/node|bin\/npm-cli\.js)$/.test(path));
}

/** `npm config set -g` edits the file. So it is replaced only if `contents` differ from those last written. */
async function writeIfChanged(path: string, contents: string): Promise<void> {
  const original = `${path}.original`;
  if (existsSync(path) && readText(original) === contents) return;
  await replaceFile(path, contents);
  await replaceFile(original, contents);
}

/** Empty for a file that npm could not read either. */
function readText(path: string): string {
  try {
    requirePlainFile(path, MAX_NPMRC_BYTES);
    return readFileSync(path, "utf8");
  } catch (error) {
    if (hasCode(error, "ENOENT", "ENOTDIR", "EACCES")) return "";
    throw error;
  }
}

function namesIn(folder: string): string[] {
  try {
    return readdirSync(folder);
  } catch {
    return [];
  }
}
