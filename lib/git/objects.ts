// Makes and compares Git's trees and commits, without touching a repository's index or branches.
import { randomUUID } from "node:crypto";
import { join } from "node:path";
import type { BytePath } from "#lib/archive/entry.js";
import { type Git, joinRecords } from "./git.js";

export const SUBMODULE_MODE = "160000";

export interface Author {
  name: string;
  email: string;
}

/** One path that differs between two trees. */
export interface Change {
  path: BytePath;
  /** A for added, D for deleted, M for modified, or T for a change of type. */
  status: string;
  /** As the second tree has it. Both are all zeros for a deleted path. */
  mode: string;
  id: string;
}

export function isObjectId(text: string): boolean {
  return /^([0-9a-f]{40}|[0-9a-f]{64})$/.test(text);
}

/** Makes an empty repository, with no hooks, that can hold the object `anyId`. */
export async function initRepository(git: Git, folder: string, anyId: string, ...options: string[]): Promise<void> {
  const format = `--object-format=${anyId.length === 64 ? "sha256" : "sha1"}`;
  const init = ["init", "--quiet", "--template=", format, ...options, folder];
  await git.with({ GIT_DEFAULT_REF_FORMAT: "files" }).run(init);
}

/** The variable that lets git read objects from further folders. The quotes allow a colon in a path. */
export function alsoReading(...objectFolders: string[]): NodeJS.ProcessEnv {
  const quoted = objectFolders.map((folder) => `"${folder.replace(/["\\]/g, "\\$&")}"`);
  return { GIT_ALTERNATE_OBJECT_DIRECTORIES: quoted.join(process.platform === "win32" ? ";" : ":") };
}

export function emptyTree(git: Git): Promise<string> {
  return git.run(["mktree"]);
}

export function treeOf(git: Git, commit: string): Promise<string> {
  return git.run(["rev-parse", "--verify", `${commit}^{tree}`]);
}

export async function isAncestor(git: Git, ancestor: string, commit: string): Promise<boolean> {
  return (await git.ask(["merge-base", "--is-ancestor", ancestor, commit])) !== undefined;
}

/** Empty parents are left out. Without an author, the commit is netclode's. */
export function makeCommit(
  git: Git,
  tree: string,
  parents: string[],
  message: string,
  author?: Author,
): Promise<string> {
  const name = author?.name || "netclode";
  const email = author?.email || "netclode@localhost";
  const asAuthor = git.with({
    GIT_AUTHOR_NAME: name,
    GIT_AUTHOR_EMAIL: email,
    GIT_COMMITTER_NAME: name,
    GIT_COMMITTER_EMAIL: email,
  });
  const parentOptions = parents.filter(Boolean).flatMap((parent) => ["-p", parent]);
  return asAuthor.run(["commit-tree", "--no-gpg-sign", ...parentOptions, "-m", message, tree]);
}

/** `from` and `to` are trees or commits. A rename is a deletion and an addition. */
export async function* changesBetween(git: Git, from: string, to: string): AsyncGenerator<Change> {
  let header: string[] | undefined;
  for await (const record of git.records([
    "diff-tree",
    "-r",
    "-z",
    "--no-renames",
    "--ignore-submodules=none",
    from,
    to,
  ])) {
    if (header) {
      const [, mode = "", , id = "", status = ""] = header;
      yield { path: record, status, mode, id };
      header = undefined;
    } else {
      header = record.split(" ");
    }
  }
}

/** Returns the tree that `changes` make of `tree`. It leaves a file in `scratchFolder`. */
export async function changeTree(
  git: Git,
  tree: string,
  changes: AsyncIterable<Change>,
  scratchFolder: string,
): Promise<string> {
  const inIndex = git.with({ GIT_INDEX_FILE: join(scratchFolder, `index-${randomUUID()}`) });
  async function* entries(): AsyncGenerator<BytePath> {
    for await (const { mode, id, path } of changes) yield `${mode} ${id}\t${path}`;
  }
  await inIndex.run(["read-tree", tree]);
  await inIndex.run(["update-index", "-z", "--index-info"], { input: joinRecords(entries()) });
  return writeTree(inIndex);
}

/** The tree of the index. A partial clone may lack some of its files' contents. */
export function writeTree(git: Git): Promise<string> {
  return git.run(["write-tree", "--missing-ok"]);
}

/** Those of `ids` that are commits of the repository, in the same order. A partial clone fetches nothing for this. */
export async function existingCommits(git: Git, ids: string[]): Promise<string[]> {
  const list = ["rev-list", "--missing=allow-any", "--ignore-missing", "--no-walk", "--stdin"];
  const found = new Set((await git.run(list, { input: ids.map((id) => `${id}\n`) })).split("\n"));
  return ids.filter((id) => found.has(id));
}
