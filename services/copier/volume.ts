// What a copier sees of one session: a folder that holds its home, and beside that its snapshots.
import { join } from "node:path";
import { SnapshotStore } from "./store/snapshot-store.js";

export interface Volume {
  folder: string;
  /** A real path. It is `home` in the folder, unless the user of a local session has made that a link. */
  home: string;
  store: SnapshotStore;
}

export function openVolume(folder: string, home: string | undefined, resticProgram: string): Volume {
  return {
    folder,
    home: home ?? join(folder, "home"),
    store: new SnapshotStore(join(folder, "snapshots"), resticProgram),
  };
}
