// snapshots/restoring.json: there while a restore changes the home. One that stays shows that it was cut short.
import { rm } from "node:fs/promises";
import { join } from "node:path";
import * as v from "valibot";
import { shellWord } from "#lib/base/shell-word.js";
import { replaceFile } from "#lib/host/atomic-file.js";
import { readStoredJson } from "#lib/host/stored-json.js";

const FORMAT = 1;
const Stored = v.object({
  version: v.literal(FORMAT),
  /** The snapshot that undoes the restore. */
  undo: v.string(),
  /** The restore's `--path` or `--home`, as words of a command. */
  options: v.array(v.string()),
});

export type RestoreUnderWay = Omit<v.InferOutput<typeof Stored>, "version">;

export class RestoreMarker {
  private readonly path: string;

  constructor(storePath: string) {
    this.path = join(storePath, "restoring.json");
  }

  read(): RestoreUnderWay | undefined {
    return readStoredJson(this.path, FORMAT, Stored);
  }

  write(restore: RestoreUnderWay): Promise<void> {
    return replaceFile(this.path, JSON.stringify({ version: FORMAT, ...restore }));
  }

  remove(): Promise<void> {
    return rm(this.path, { force: true });
  }
}

export function cutShortWarning(session: string, { undo, options }: RestoreUnderWay): string {
  const command = ["netclode", "snapshots", "restore", session, undo, ...options].map(shellWord).join(" ");
  return `A restore was cut short, so some files may be old and some new. Restore again, or put them back as they were before it: ${command}`;
}
