// Lists a tree depth first, without following links.
import type { BigIntStats } from "node:fs";
import { lstat, readdir } from "node:fs/promises";
import { type BytePath, onDisk } from "./entry.js";

/** Keeps Node's file threads busy, and hides the round trips of a network volume. */
export const FILES_AT_ONCE = 16;

export interface Place {
  path: BytePath;
  /** Within the archive. */
  name: BytePath;
}

export type Found<Loaded> = Place & ({ stats: BigIntStats; loaded: Loaded } | { error: unknown });

/** `load` runs a few entries ahead. A folder that cannot be listed is followed by an entry with the error. */
export async function* walk<Loaded>(
  root: Place,
  load: (path: BytePath, stats: BigIntStats) => Promise<Loaded> | Loaded,
): AsyncGenerator<Found<Loaded>> {
  const look = async (place: Place): Promise<Found<Loaded>> => {
    try {
      const stats = await lstat(onDisk(place.path), { bigint: true });
      return { ...place, stats, loaded: await load(place.path, stats) };
    } catch (error) {
      return { ...place, error };
    }
  };
  const levels = [{ unseen: [root], ahead: [] as Promise<Found<Loaded>>[] }];
  for (let level = levels.at(-1); level; level = levels.at(-1)) {
    const { unseen, ahead } = level;
    while (ahead.length < FILES_AT_ONCE && unseen.length > 0) ahead.push(look(unseen.pop() as Place));
    const found = await ahead.shift();
    if (!found) {
      levels.pop();
      continue;
    }
    yield found;
    if ("error" in found || !found.stats.isDirectory()) continue;
    const { path, name } = found;
    try {
      const children = await readdir(onDisk(path), "latin1");
      const folder = path.replace(/\/\.?$/, "");
      const places = children.reverse().map((child) => ({ path: `${folder}/${child}`, name: `${name}/${child}` }));
      levels.push({ unseen: places, ahead: [] });
    } catch (error) {
      yield { path, name, error };
    }
  }
}
