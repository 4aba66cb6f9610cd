// Removes files and folders without following a link.
import { type BigIntStats, rmdirSync, unlinkSync } from "node:fs";
import { hasCode } from "#lib/base/errors.js";
import { Folder, type Name } from "./folder.js";
import { pace } from "./pace.js";

/** Says whether an entry must stay. `path` is the path that `remove` was given, or a longer one. */
export type MustStay = (path: string, stats: BigIntStats) => boolean;

/** Removes `name` with all that is in it, except for what must stay and the folders that hold that. */
export async function remove(folder: Folder, name: Name, path = "", mustStay?: MustStay): Promise<void> {
  await pace();
  const stats = folder.statOf(name);
  if (!stats || mustStay?.(path, stats)) return;
  if (stats.isDirectory()) {
    await folder.enter(name, async (inner) => {
      for (const innerName of inner.names()) await remove(inner, innerName, `${path}/${innerName}`, mustStay);
    });
  }
  const removeEntry = stats.isDirectory() ? rmdirSync : unlinkSync;
  try {
    folder.change(() => removeEntry(folder.pathOf(name)));
  } catch (error) {
    if (!hasCode(error, "ENOENT", "ENOTEMPTY", "EBUSY")) throw error;
  }
}

/** For a folder that no sandbox can reach. */
export function emptyFolder(path: string): Promise<void> {
  return Folder.use(path, async (folder) => {
    for (const name of folder.names()) await remove(folder, name);
  });
}
