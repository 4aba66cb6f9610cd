// Builds a project from the parts of an import. It is made in a scratch folder, and moved into the workspace whole.
import { createReadStream, existsSync } from "node:fs";
import { appendFile, chmod, copyFile, mkdir, readFile, rm } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { toBytePath, toFsPath } from "#lib/archive/entry.js";
import { unpackTree } from "#lib/archive/unpack.js";
import { NetclodeError } from "#lib/base/errors.js";
import { printable } from "#lib/base/printable.js";
import { type Git, splitRecords } from "#lib/git/git.js";
import { MAX_REPOSITORIES, MODES_FILE, SETTINGS_FILE } from "#lib/git/import-files.js";
import { initRepository, isObjectId } from "#lib/git/objects.js";
import { NOT_SPARSE, statInTree } from "#lib/git/working-tree.js";
import type { ImportedRepository } from "#proto/netclode/v1/project_pb.js";
import { makeBaseStore } from "./base-store.js";
import { storeLfsFile } from "./lfs.js";
import type { NewProject } from "./projects.js";
import type { RepositoryRecord } from "./projects-file.js";

/** Zero is one process for each core. */
const IN_PARALLEL = ["-c", "checkout.workers=0"];

type Data = AsyncIterable<Uint8Array>;

export class ProjectImport {
  private readonly folder: string;
  private readonly storesFolder: string;
  private readonly repositories: RepositoryRecord[] = [];
  /** The repository whose files have yet to be written. */
  private current: { header: ImportedRepository; git: Git; gitFolder: string } | undefined;

  constructor(
    private readonly name: string,
    /** Runs in an empty scratch folder. */
    private readonly git: Git,
  ) {
    if (name.includes("/")) throw badPath(name);
    requireInnerPath(name);
    this.folder = join(git.folder, "project");
    this.storesFolder = join(git.folder, "stores");
  }

  async beginRepository(header: ImportedRepository, archive: Data): Promise<void> {
    const { path, start, base } = header;
    if (this.current) throw outOfOrder();
    if (this.repositories.length > 0 || path !== "") requireInnerPath(path);
    if (this.repositories.length >= MAX_REPOSITORIES)
      throw new NetclodeError("limit", `A project may hold ${MAX_REPOSITORIES} repositories.`);
    if (!isObjectId(base) || (start !== "" && !isObjectId(start)))
      throw new NetclodeError("invalid", "A repository's start and base must be the ids of commits.");

    const folder = join(this.folder, path);
    const gitFolder = join(folder, ".git");
    await mkdir(join(gitFolder, "hooks"), { recursive: true });
    // The sandbox's own settings, such as a conversion of line endings, must not change the files.
    const git = this.git.in(folder).with({ GIT_CONFIG_GLOBAL: "/dev/null", GIT_CONFIG_NOSYSTEM: "1" });
    await initRepository(git, folder, base);
    await unpackTree(archive, { path: gitFolder, name: "." });
    await appendFile(join(gitFolder, "config"), await readFile(join(gitFolder, SETTINGS_FILE)));
    await rm(join(gitFolder, SETTINGS_FILE));
    this.current = { header, git, gitFolder };
  }

  async addLfsFile(contents: Data): Promise<void> {
    if (!this.current) throw outOfOrder();
    await storeLfsFile(this.current.git, this.current.gitFolder, contents);
  }

  async checkOut(): Promise<void> {
    if (!this.current) throw outOfOrder();
    const { header, git, gitFolder } = this.current;
    const { path, start, base } = header;
    const store = join(this.storesFolder, `${this.repositories.length}`);
    await Promise.all([makeBaseStore(git, gitFolder, store, base), writeFiles(git, gitFolder, header)]);
    if (header.isPlain) await rm(gitFolder, { recursive: true });
    this.repositories.push({ path, start, base });
    this.current = undefined;
  }

  async addIncluded(path: string, archive: Data): Promise<void> {
    requireInnerPath(path);
    const parent = dirname(join(this.folder, path));
    await mkdir(parent, { recursive: true });
    await unpackTree(archive, { path: parent, name: basename(path) });
  }

  finish(): NewProject {
    const { folder, storesFolder, name, repositories } = this;
    if (this.current || repositories.length === 0) throw outOfOrder();
    return { folder, storesFolder, originalName: name, url: "", repositories };
  }
}

/** Writes the files of the index first, which records their times in it. Then it changes those that differ. */
async function writeFiles(
  git: Git,
  gitFolder: string,
  { base, hasUnstagedChanges }: ImportedRepository,
): Promise<void> {
  // A file that was added with --intent-to-add refers to the empty blob, which no tree need hold.
  if (hasUnstagedChanges) await git.run(["hash-object", "-w", "--stdin"]);
  await git.run([...NOT_SPARSE, ...IN_PARALLEL, "checkout-index", "--all", "--force", "--index"]);
  if (hasUnstagedChanges) {
    const indexCopy = join(gitFolder, "netclode-index");
    if (existsSync(join(gitFolder, "index"))) await copyFile(join(gitFolder, "index"), indexCopy);
    await git
      .with({ GIT_INDEX_FILE: indexCopy })
      .run([...NOT_SPARSE, ...IN_PARALLEL, "read-tree", "--reset", "-u", base]);
    await rm(indexCopy, { force: true });
  }
  for await (const record of splitRecords(createReadStream(join(gitFolder, MODES_FILE)))) {
    const space = record.indexOf(" ");
    const path = record.slice(space + 1);
    requireInnerPath(path);
    const mode = Number.parseInt(record.slice(0, space), 8) & 0o777;
    if (statInTree(git, path)?.isFile()) await chmod(toFsPath(`${toBytePath(git.folder)}/${path}`), mode);
  }
  await rm(join(gitFolder, MODES_FILE));
}

function requireInnerPath(path: string): void {
  const isPlainName = (name: string): boolean => !["", ".", ".."].includes(name) && !name.includes("\0");
  if (!path.split("/").every(isPlainName)) throw badPath(path);
}

function badPath(path: string): NetclodeError {
  return new NetclodeError("invalid", `"${printable(path, 200)}" cannot be a project's name, or a path inside one.`);
}

export function outOfOrder(): NetclodeError {
  return new NetclodeError("invalid", "The frames of the import are incomplete or out of order.");
}
