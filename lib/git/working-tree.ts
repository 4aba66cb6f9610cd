// Records a working tree as git sees it, in a copy of its index. The repository's own index stays as it is.
import { lstatSync, type Stats } from "node:fs";
import { copyFile, stat, utimes } from "node:fs/promises";
import { type BytePath, toBytePath, toFsPath } from "#lib/archive/entry.js";
import { hasCode } from "#lib/base/errors.js";
import { type Git, joinRecords } from "./git.js";

/** The option that lets git see and write files outside the patterns of a sparse checkout. */
export const NOT_SPARSE = ["-c", "core.sparseCheckout=false"];

export interface IndexEntry {
  path: BytePath;
  mode: string;
  id: string;
  /** "0", unless the path has a conflict. */
  stage: string;
  /** git has been told not to look at the file, by assume-unchanged or skip-worktree. */
  isHidden: boolean;
}

/** Returns `git` with an index at `copy` that starts as `original` is. A missing index is an empty one. */
export async function withIndexCopy(git: Git, original: string, copy: string): Promise<Git> {
  try {
    // git trusts a file's recorded time only if the index is newer. A later time here would hide a change.
    const seconds = Math.floor((await stat(original)).mtimeMs / 1000);
    await copyFile(original, copy);
    await utimes(copy, seconds, seconds);
  } catch (error) {
    if (!hasCode(error, "ENOENT")) throw error;
  }
  return git.with({ GIT_INDEX_FILE: copy });
}

export async function* indexEntries(git: Git, ...options: string[]): AsyncGenerator<IndexEntry> {
  for await (const record of git.records([...NOT_SPARSE, "ls-files", "-z", "-v", "--stage", ...options])) {
    const tab = record.indexOf("\t");
    const [tag = "", mode = "", id = "", stage = ""] = record.slice(0, tab).split(" ");
    yield { path: record.slice(tab + 1), mode, id, stage, isHidden: /[Sa-z]/.test(tag) };
  }
}

/** What is at `path` in the working tree, without following a symlink there. */
export function statInTree(git: Git, path: BytePath): Stats | undefined {
  try {
    return lstatSync(toFsPath(`${toBytePath(git.folder)}/${path}`), { throwIfNoEntry: false });
  } catch (error) {
    if (hasCode(error, "ENOTDIR", "ELOOP", "ENAMETOOLONG")) return undefined;
    throw error;
  }
}

/** The folders above `path`, from the top down. */
export function foldersAbove(path: BytePath): BytePath[] {
  return [...path.matchAll(/\//g)].map(({ index }) => path.slice(0, index));
}

/** Has git look again at hidden files that exist. Those outside a sparse checkout do not, and stay hidden. */
export async function revealHiddenFiles(git: Git): Promise<void> {
  const paths: BytePath[] = [];
  for await (const { path, isHidden } of indexEntries(git)) if (isHidden && statInTree(git, path)) paths.push(path);
  if (paths.length === 0) return;
  for (const option of ["--no-assume-unchanged", "--no-skip-worktree"]) await updateIndex(git, [option], paths);
}

/**
 * Puts every change to a tracked file in the index, and every untracked file that is not ignored. Returns the folders
 * that are untracked repositories of their own, which it leaves out.
 */
export async function stageEverything(git: Git): Promise<BytePath[]> {
  await git.run([...NOT_SPARSE, "add", "--update"]);
  const repositories: BytePath[] = [];
  async function* untrackedFiles(): AsyncGenerator<BytePath> {
    for await (const path of git.records(["ls-files", "-z", "--others", "--exclude-standard"])) {
      if (path.endsWith("/")) repositories.push(path.slice(0, -1));
      else yield path;
    }
  }
  await stageFiles(git, untrackedFiles());
  return repositories;
}

/** Puts these files in the index, even if they are ignored. One that has gone meanwhile is no error. */
export function stageFiles(git: Git, paths: Iterable<BytePath> | AsyncIterable<BytePath>): Promise<void> {
  return updateIndex(git, ["--add", "--remove", "--replace"], paths);
}

export async function updateIndex(
  git: Git,
  options: string[],
  paths: Iterable<BytePath> | AsyncIterable<BytePath>,
): Promise<void> {
  await git.run([...NOT_SPARSE, "update-index", ...options, "-z", "--stdin"], { input: joinRecords(paths) });
}
