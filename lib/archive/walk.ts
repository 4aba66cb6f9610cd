// Lists a tree depth first, without following symlinks.
import type { BigIntStats } from "node:fs";
import { lstat, readdir } from "node:fs/promises";
import { type BytePath, toFsPath } from "./entry.js";

/** Keeps Node's file threads busy, and hides the round trips of a network volume. */
export const FILES_AT_ONCE = 16;

export interface TreePath {
  path: BytePath;
  /** Its path within the archive. */
  name: BytePath;
}

export type Found<Loaded> = TreePath & ({ stats: BigIntStats; loaded: Loaded } | { error: unknown });

/** A folder that the walk is in. */
interface Level<Loaded> {
  /** The children that have not been looked at, with the next one last. */
  remaining: TreePath[];
  /** The children whose `lstat` and `load` have started, in order. */
  loading: Promise<Found<Loaded>>[];
}

/**
 * `load` is called for each entry, a few entries before that one is yielded. A folder that cannot be listed is yielded
 * twice: first as usual, and then with the error.
 */
export async function* walk<Loaded>(
  root: TreePath,
  load: (path: BytePath, stats: BigIntStats) => Promise<Loaded> | Loaded,
): AsyncGenerator<Found<Loaded>> {
  const inspect = async (treePath: TreePath): Promise<Found<Loaded>> => {
    try {
      const stats = await lstat(toFsPath(treePath.path), { bigint: true });
      return { ...treePath, stats, loaded: await load(treePath.path, stats) };
    } catch (error) {
      return { ...treePath, error };
    }
  };
  const levels: Level<Loaded>[] = [{ remaining: [root], loading: [] }];
  while (levels.length > 0) {
    const { remaining, loading } = levels.at(-1) as Level<Loaded>;
    while (loading.length < FILES_AT_ONCE && remaining.length > 0) loading.push(inspect(remaining.pop() as TreePath));
    const found = await loading.shift();
    if (!found) {
      levels.pop();
      continue;
    }
    yield found;
    if ("error" in found || !found.stats.isDirectory()) continue;
    try {
      const children = await childrenOf(found);
      levels.push({ remaining: children.reverse(), loading: [] });
    } catch (error) {
      yield { path: found.path, name: found.name, error };
    }
  }
}

async function childrenOf({ path, name }: TreePath): Promise<TreePath[]> {
  const children = await readdir(toFsPath(path), "latin1");
  const folder = path.replace(/\/\.?$/, "");
  return children.map((child) => ({ path: `${folder}/${child}`, name: `${name}/${child}` }));
}
