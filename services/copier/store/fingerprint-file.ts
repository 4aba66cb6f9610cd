// Remembers what a home's large folders were like when its last snapshot began. Without it, a snapshot is only slower.
import { readFile, rm, writeFile } from "node:fs/promises";
import type { Fingerprint, Fingerprints } from "../home/fingerprints.js";

interface Contents {
  snapshotId: string;
  folders: [string, Fingerprint][];
}

export class FingerprintFile {
  constructor(private readonly path: string) {}

  /** Returns none unless they are that snapshot's. It removes the file, so after any failure restic skips nothing. */
  async takeOut(snapshotId: string | undefined): Promise<Fingerprints> {
    const contents = await readFile(this.path, "utf8")
      .then((text) => JSON.parse(text) as Contents)
      .catch(() => undefined);
    await rm(this.path, { force: true });
    return new Map(contents?.snapshotId === snapshotId ? contents?.folders : []);
  }

  async write(snapshotId: string, fingerprints: Fingerprints): Promise<void> {
    const contents: Contents = { snapshotId, folders: [...fingerprints] };
    // The snapshot has succeeded, even if the disk has no room for this. Half a file is no JSON, and counts as none.
    await writeFile(this.path, JSON.stringify(contents)).catch(() => {});
  }
}
