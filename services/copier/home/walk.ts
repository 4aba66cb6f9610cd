// Walks a home and a snapshot of it side by side. It holds only the names of the folders that it is in.
import type { BigIntStats } from "node:fs";
import { NetclodeError } from "#lib/base/errors.js";
import { printable } from "#lib/base/printable.js";
import type { SavedEntry } from "../store/saved-entry.js";
import { Folder } from "./folder.js";
import { pace } from "./pace.js";

/** An entry of the home as it is now. */
export interface LiveEntry {
  folder: Folder;
  name: Buffer;
  stats: BigIntStats;
}

/** One path, which at least one side has. */
export interface Pair {
  /** Relative to the home. */
  path: string;
  live: LiveEntry | undefined;
  saved: SavedEntry | undefined;
}

/** What is inside a folder is visited only if the visitor calls `enter`. */
export type Visitor = (pair: Pair, enter: () => Promise<void>) => Promise<void>;

/** Visits `top`, or if that is empty each entry of the home. `entries` lists the same part of the snapshot. */
export async function walk(
  home: string,
  top: string,
  entries: AsyncGenerator<SavedEntry, void>,
  visit: Visitor,
): Promise<void> {
  const walker = new Walker(entries, visit);
  try {
    await walker.advance();
    await Folder.use(home, (folder) => (top ? walker.descend(folder, top.split("/"), 0) : walker.visitAll(folder, "")));
  } finally {
    await entries.return();
  }
}

/** Whether the name has bytes that are not UTF-8. restic does not list those, so two such names may look alike. */
export function isGarbled(name: string): boolean {
  return name.includes("\uFFFD");
}

/** restic's word for the kind of an entry. */
export function typeOf(stats: BigIntStats): string {
  if (stats.isFile()) return "file";
  if (stats.isDirectory()) return "dir";
  if (stats.isSymbolicLink()) return "symlink";
  if (stats.isFIFO()) return "fifo";
  return stats.isCharacterDevice() ? "chardev" : "dev";
}

class Walker {
  /** The snapshot's first entry that has yet to be visited. */
  private next: SavedEntry | undefined;

  constructor(
    private readonly entries: AsyncGenerator<SavedEntry, void>,
    private readonly visit: Visitor,
  ) {}

  /** Returns the next entry of the snapshot, and moves past it. */
  async advance(): Promise<SavedEntry | undefined> {
    const taken = this.next;
    this.next = (await this.entries.next()).value ?? undefined;
    return taken;
  }

  /** Goes down from `folder`, which is `depth` parts along, and visits the last of `parts`. */
  async descend(folder: Folder | undefined, parts: string[], depth: number): Promise<void> {
    // Some disks ignore letter case, and would find a file by a name that the snapshot does not have.
    const name = folder?.names().find((name) => `${name}` === parts[depth]);
    if (depth === parts.length - 1) return this.visitOne(parts.join("/"), folder, name, await this.advance());
    if (!folder || !name) return this.descend(undefined, parts, depth + 1);
    const hasEntered = await folder.enter(name, (inner) => this.descend(inner, parts, depth + 1).then(() => true));
    if (hasEntered) return;
    const path = printable(parts.slice(0, depth + 1).join("/"), 200);
    throw new NetclodeError(
      "invalid",
      `~/${path} is a link or a file, and not a folder. Give a path that leads to it.`,
    );
  }

  /** Visits the entries of one folder, on both sides. `prefix` starts each of their paths. */
  async visitAll(folder: Folder | undefined, prefix: string): Promise<void> {
    const names = folder?.names() ?? [];
    const garbled = names.filter((name) => isGarbled(`${name}`));
    // Reversed, so that the first can be popped.
    const plain = names.filter((name) => !isGarbled(`${name}`)).reverse();
    const visitLiveOnly = (name: Buffer): Promise<void> => this.visitOne(prefix + name, folder, name, undefined);

    while (this.next?.path.startsWith(prefix)) {
      const saved = (await this.advance()) as SavedEntry;
      let match: Buffer | undefined;
      if (isGarbled(saved.name)) {
        const at = garbled.findIndex((name) => outline(`${name}`) === outline(saved.name));
        if (at >= 0) [match] = garbled.splice(at, 1);
      } else {
        const wanted = Buffer.from(saved.name);
        while (plain.at(-1)?.compare(wanted) === -1) await visitLiveOnly(plain.pop() as Buffer);
        if (plain.at(-1)?.equals(wanted)) match = plain.pop();
      }
      await this.visitOne(saved.path, folder, match, saved);
    }
    for (const name of [...plain.reverse(), ...garbled]) await visitLiveOnly(name);
  }

  private async visitOne(
    path: string,
    folder: Folder | undefined,
    name: Buffer | undefined,
    saved: SavedEntry | undefined,
  ): Promise<void> {
    await pace();
    const stats = name && folder?.statOf(name);
    // A snapshot holds no sockets.
    const live = folder && name && stats && !stats.isSocket() ? { folder, name, stats } : undefined;
    if (!live && !saved) return;
    const prefix = `${path}/`;
    await this.visit({ path, live, saved }, async () => {
      if (live) await live.folder.enter(live.name, (inner) => this.visitAll(inner, prefix));
      // This is all that is left if there is no such folder now.
      await this.visitAll(undefined, prefix);
    });
    while (this.next?.path.startsWith(prefix)) await this.advance();
  }
}

/** Go and Node differ in how many U+FFFD they put for the same bytes. */
function outline(name: string): string {
  return name.replace(/\uFFFD+/g, "\uFFFD");
}
