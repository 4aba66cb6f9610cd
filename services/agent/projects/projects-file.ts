// ~/.netclode/projects.json: which folders of the workspace are projects, and what each started as.
import { join } from "node:path";
import * as v from "valibot";
import { KeyedMutex } from "#lib/base/keyed-mutex.js";
import { isObjectId } from "#lib/git/objects.js";
import { replaceFile } from "#lib/host/atomic-file.js";
import { readStoredJson, requirePlainFile } from "#lib/host/stored-json.js";
import { MIB } from "#proto/limits.js";

const FORMAT = 1;
const MAX_FILE_BYTES = 16 * MIB;

const ObjectId = v.pipe(v.string(), v.check(isObjectId));

const StoredRepository = v.object({
  /** Relative to the project's folder, and "" for the top one. */
  path: v.string(),
  /** The commit that was checked out at the start, or "". */
  start: v.union([ObjectId, v.literal("")]),
  /** A commit of the files as they were at the start. */
  base: ObjectId,
  /** The last pull. A fork has a copy of this file, so the mark counts only in the session that it names. */
  pulled: v.optional(v.object({ sessionId: v.string(), state: ObjectId })),
});

const StoredProject = v.object({
  /** Names the folder of its stores. */
  id: v.pipe(v.string(), v.regex(/^[a-z0-9]+$/)),
  /** Its folder in the workspace. */
  name: v.string(),
  originalName: v.string(),
  /** Where it was cloned from, without credentials. It is "" for an import. */
  url: v.string(),
  repositories: v.array(StoredRepository),
});

const Stored = v.object({ version: v.literal(FORMAT), projects: v.array(StoredProject) });

export type RepositoryRecord = v.InferOutput<typeof StoredRepository>;
export type ProjectRecord = v.InferOutput<typeof StoredProject>;

export class ProjectsFile {
  private readonly path: string;
  private readonly writes = new KeyedMutex();

  constructor(ownFolder: string) {
    this.path = join(ownFolder, "projects.json");
  }

  /** Oldest first. It reads the file each time, since a restore may replace it. Throws for a damaged or newer one. */
  read(): ProjectRecord[] {
    requirePlainFile(this.path, MAX_FILE_BYTES);
    return readStoredJson(this.path, FORMAT, Stored)?.projects ?? [];
  }

  /** Stores what `change` makes of the list. Changes run one at a time. */
  update(change: (projects: ProjectRecord[]) => Promise<ProjectRecord[]> | ProjectRecord[]): Promise<void> {
    return this.writes.run("", async () => {
      const projects = await change(this.read());
      await replaceFile(this.path, JSON.stringify({ version: FORMAT, projects }));
    });
  }
}
