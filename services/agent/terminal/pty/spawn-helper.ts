// Makes sure that node-pty can run its spawn-helper.
//
// On macOS node-pty starts every shell through a small program, spawn-helper, which its package ships without the
// execute bit. The installation may be read-only or root's, and its scripts may not have run, so a copy is used.
import { accessSync, chmodSync, constants, mkdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";

/** The place of the helper's path among the arguments of node-pty's native `fork`. */
const HELPER_ARGUMENT = 9;

/** A private part of node-pty, which is pinned. */
export interface NativePty {
  fork(...args: unknown[]): unknown;
}

export function loadNativePty(): NativePty {
  const utils = createRequire(import.meta.url)("node-pty/lib/utils.js") as {
    loadNativeModule(name: string): { module: NativePty };
  };
  return utils.loadNativeModule("pty").module;
}

/** From now on, a helper that cannot be run is replaced by a copy in `folder`. */
export function useExecutableSpawnHelper(folder: string, native: NativePty = loadNativePty()): void {
  const { fork } = native;
  // The helper is checked at each fork, since the user may have removed the copy.
  native.fork = (...args) =>
    fork(...args.with(HELPER_ARGUMENT, executableHelper(String(args[HELPER_ARGUMENT]), folder)));
}

function executableHelper(helper: string, folder: string): string {
  if (isExecutable(helper)) return helper;
  const copy = join(folder, "spawn-helper");
  const program = readFileSync(helper);
  // A copy that is up to date is kept, so that a shell still opens on a full disk.
  if (isExecutable(copy) && readFileSync(copy).equals(program)) return copy;
  // macOS kills a signed program whose file was changed in place.
  const tempPath = `${copy}.new`;
  mkdirSync(folder, { recursive: true });
  writeFileSync(tempPath, program);
  chmodSync(tempPath, 0o755);
  renameSync(tempPath, copy);
  return copy;
}

function isExecutable(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return true;
  } catch {
    return false;
  }
}
