// The bare repository that keeps one repository's base, and what has been pulled from it.
//
// It lies in ~/.netclode, so nothing that happens in the workspace can lose the base: not `git gc`, a rewritten
// history, a deleted .git or a restored snapshot. It shares the repository's objects by hard links, and so takes no
// room until git replaces those.
import { existsSync } from "node:fs";
import { copyFile, link, mkdir, readdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { Git } from "#lib/git/git.js";
import { initRepository } from "#lib/git/objects.js";

/**
 * Lists commits that the user has outside the session: those of the refs at the start, and each one that was checked out
 * at a pull. Each line starts with ^, as `git rev-list` takes it.
 */
export const SAFE_COMMITS_FILE = "safe-commits";

/** `git` runs in the repository, whose .git is `gitFolder`. `anyId` is the id of some object of it. */
export async function makeBaseStore(git: Git, gitFolder: string, store: string, anyId: string): Promise<void> {
  await mkdir(join(store, "info"), { recursive: true });
  const [firstCommits] = await Promise.all([
    git.run(["for-each-ref", "--format=^%(objectname)"]),
    initRepository(git, store, anyId, "--bare"),
  ]);
  await writeFile(join(store, SAFE_COMMITS_FILE), firstCommits && `${firstCommits}\n`);
  await linkFiles(join(gitFolder, "objects"), join(store, "objects"));
  for (const name of ["shallow", "info/exclude", "info/attributes"]) {
    if (existsSync(join(gitFolder, name))) await copyFile(join(gitFolder, name), join(store, name));
  }
}

async function linkFiles(from: string, to: string): Promise<void> {
  await mkdir(to, { recursive: true });
  for (const entry of await readdir(from, { withFileTypes: true })) {
    const source = join(from, entry.name);
    const target = join(to, entry.name);
    if (entry.isDirectory()) await linkFiles(source, target);
    // Some network volumes have no hard links.
    else await link(source, target).catch(() => copyFile(source, target));
  }
}
