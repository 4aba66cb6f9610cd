// Gives an imported repository the contents of its Git LFS files, in a sandbox that need not have git-lfs.
//
// The contents go where git-lfs keeps them. A small filter then turns their pointers into files and back, so that
// `git status` is clean and no commit takes in an unchanged large file. If the user sets up git-lfs, git prefers that.
import { createHash } from "node:crypto";
import { existsSync } from "node:fs";
import { mkdir, rename, writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { Git } from "#lib/git/git.js";

/** A pointer whose contents did not come along stays a pointer, and new contents are stored as any other file is. */
const FILTER = String.raw`# Stands in for git-lfs, for the files that netclode copied in.
set -e
input=$(mktemp)
trap 'rm -f "$input"' EXIT
cat >"$input"
if [ "$1" = clean ]; then
  id=$(shasum -a 256 <"$input" | cut -c1-64)
else
  id=$(head -c 200 "$input" | LC_ALL=C sed -n '2s/^oid sha256:\([0-9a-f]\{64\}\)$/\1/p')
fi
stored=$(dirname "$0")/objects/$(echo "$id" | sed 's|^\(..\)\(..\)|\1/\2/&|')
if [ ! -f "$stored" ]; then
  cat "$input"
elif [ "$1" = clean ]; then
  printf 'version https://git-lfs.github.com/spec/v1\noid sha256:%s\nsize %d\n' "$id" $(wc -c <"$input")
else
  cat "$stored"
fi
`;

export async function storeLfsFile(git: Git, gitFolder: string, contents: AsyncIterable<Uint8Array>): Promise<void> {
  const lfsFolder = join(gitFolder, "lfs");
  if (!existsSync(lfsFolder)) await installFilter(git, lfsFolder);
  const hash = createHash("sha256");
  async function* hashed(): AsyncGenerator<Uint8Array> {
    for await (const part of contents) {
      hash.update(part);
      yield part;
    }
  }
  const arriving = join(lfsFolder, "arriving");
  await writeFile(arriving, hashed());
  const id = hash.digest("hex");
  const folder = join(lfsFolder, "objects", id.slice(0, 2), id.slice(2, 4));
  await mkdir(folder, { recursive: true });
  await rename(arriving, join(folder, id));
}

async function installFilter(git: Git, lfsFolder: string): Promise<void> {
  await mkdir(lfsFolder);
  await writeFile(join(lfsFolder, "netclode-filter"), FILTER);
  for (const direction of ["clean", "smudge"]) {
    const command = `sh "$(git rev-parse --git-common-dir)/lfs/netclode-filter" ${direction}`;
    await git.run(["config", `filter.lfs.${direction}`, command]);
  }
}
