// Completes a snapshot that restic took without some folders, by putting in their records from the snapshot before.
// restic has no command for that. The result is an ordinary snapshot, which shares data as any two do.
import { copyFile, mkdir, readdir, rm, symlink } from "node:fs/promises";
import { join } from "node:path";
import { toBytePath } from "#lib/archive/entry.js";
import { NetclodeError } from "#lib/base/errors.js";
import { readJson, writeJson } from "./repository-files.js";
import { type TreeNode, Trees } from "./trees.js";

const GO_ESCAPES: Readonly<Record<string, string>> = {
  a: "\x07",
  b: "\b",
  f: "\f",
  n: "\n",
  r: "\r",
  t: "\t",
  v: "\v",
};

export interface GraftOptions {
  repository: string;
  /** Where a folder may be made for a while. */
  scratch: string;
  parent: string;
  /** Paths in the home, of folders that are as they were in `parent`. */
  skipped: string[];
  /** Takes a snapshot without those folders, into the repository at `path`. */
  takePartial(path: string): Promise<void>;
}

/** What to graft into a tree, by the names' bytes. An empty one stands for a folder that was skipped. */
type Plan = Map<string, Plan>;

export async function takeGrafted({ repository, scratch, parent, skipped, takePartial }: GraftOptions): Promise<void> {
  // The partial snapshot must never be listed, even after a kill. So restic gets a stand-in for the repository, which
  // shares everything but the list of snapshots.
  const standIn = join(scratch, "partial");
  const list = join(standIn, "snapshots");
  try {
    await mkdir(list, { recursive: true });
    for (const name of ["config", "data", "index", "keys", "locks"]) {
      await symlink(join(repository, name), join(standIn, name));
    }
    await copyFile(join(repository, "snapshots", parent), join(list, parent));
    await takePartial(standIn);

    const [partialId = ""] = (await readdir(list)).filter((id) => id !== parent);
    const partial = await readJson<{ tree: string }>(join(list, partialId));
    const earlier = await readJson<{ tree: string }>(join(list, parent));
    const trees = new Trees(repository);
    const tree = graft(trees, partial.tree, earlier.tree, planFor(skipped));
    await trees.save();
    // The list of what was left out, and the counts of files, would be wrong for the whole.
    await writeJson(join(repository, "snapshots"), { ...partial, tree, excludes: undefined, summary: undefined });
  } finally {
    await rm(standIn, { recursive: true, force: true });
  }
}

function planFor(paths: string[]): Plan {
  const top: Plan = new Map();
  for (const path of paths) {
    let plan = top;
    for (const name of toBytePath(path).split("/")) {
      if (!plan.has(name)) plan.set(name, new Map());
      plan = plan.get(name) as Plan;
    }
  }
  return top;
}

/** Returns the id of the completed tree. */
function graft(trees: Trees, partialTree: string, earlierTree: string, plan: Plan): string {
  const nodes = byName(trees.read(partialTree));
  const earlierNodes = byName(trees.read(earlierTree));
  for (const [name, inner] of plan) {
    const earlier = earlierNodes.get(name);
    if (!earlier?.subtree) throw new NetclodeError("failed", "The last snapshot lacks a folder that it should have.");
    const node = nodes.get(name);
    if (inner.size === 0) nodes.set(name, earlier);
    // A program may have removed the folder just before restic came to it.
    else if (node?.subtree) node.subtree = graft(trees, node.subtree, earlier.subtree, inner);
  }
  return trees.add([...nodes.keys()].sort().map((name) => nodes.get(name) as TreeNode));
}

/** restic keeps a tree in the order of its names' real bytes, so the escapes are undone. */
function byName(nodes: TreeNode[]): Map<string, TreeNode> {
  return new Map(nodes.map((node) => [toBytePath(node.name).replace(/\\(x..|u.{4}|U.{8}|.)/g, unescaped), node]));
}

function unescaped(_match: string, escaped: string): string {
  if (escaped.length === 1) return GO_ESCAPES[escaped] ?? escaped;
  const character = String.fromCodePoint(Number.parseInt(escaped.slice(1), 16));
  return escaped.startsWith("x") ? character : toBytePath(character);
}
