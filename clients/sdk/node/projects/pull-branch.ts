// The branch that a pull fills. It only ever moves forward, even if the session has rewritten its own history.
import { NetclodeError } from "#lib/base/errors.js";
import { printable } from "#lib/base/printable.js";
import type { Git } from "#lib/git/git.js";
import { type Change, changesBetween, changeTree, isAncestor, makeCommit, treeOf } from "#lib/git/objects.js";
import type { ExportedWork } from "#proto/netclode/v1/project_pb.js";
import { GitSettings } from "./git-settings.js";

export interface BranchUpdate {
  branch: string;
  sessionName: string;
  /** The commit at which the session started, or "". */
  start: string;
  work: ExportedWork;
  /** What the last pull from this session put on the branch, or "". */
  lastTip: string;
  scratchFolder: string;
}

/** A session's name may hold what a branch's may not: two dots, or an ending of a dot or ".lock". */
export function defaultBranch(sessionName: string): string {
  return `netclode/${sessionName.replace(/\.(?=\.|$|lock$)/g, "-")}`;
}

export async function checkBranchName(git: Git, branch: string): Promise<void> {
  if (branch.startsWith("-") || (await git.ask(["check-ref-format", `refs/heads/${branch}`])) === undefined)
    throw new NetclodeError("invalid", `"${printable(branch, 200)}" cannot be a branch's name.`);
}

/** The commit for the branch: the session's own, with one on top if there is uncommitted work. */
export async function makeTip(git: Git, update: BranchUpdate): Promise<string> {
  const { start, work, sessionName } = update;
  const head = work.head || start || work.base;
  const tree = await sessionsOwnTree(git, head, update);
  const lastTip = await lastTipIfKept(git, update);
  let parents = [head, lastTip];
  if (!lastTip || (await isAncestor(git, lastTip, head))) parents = [head];
  else if (await isAncestor(git, head, lastTip)) parents = [lastTip];

  const [parent = head] = parents;
  const isCommitted = tree === (await treeOf(git, parent));
  if (isCommitted && parents.length === 1) return parent;
  const message = isCommitted
    ? `Join the earlier pull of session ${sessionName}`
    : `Uncommitted work of session ${sessionName}`;
  return makeCommit(git, tree, parents, message, (await GitSettings.read(git)).author());
}

/** Moves the branch to `tip`. Returns false if it holds `tip` already. */
export async function fastForward(git: Git, branch: string, tip: string): Promise<boolean> {
  const ref = `refs/heads/${branch}`;
  const current = await git.resolve(ref);
  if (current && (await isAncestor(git, tip, current))) return false;
  if (current && !(await isAncestor(git, current, tip))) {
    const problem = `The branch ${branch} in ${git.folder} has other work, so it was left as it is.`;
    throw new NetclodeError("conflict", `${problem} Rename or delete it, or pull with --branch NAME.`);
  }
  if ((await git.ask(["symbolic-ref", "--quiet", "HEAD"])) === ref) {
    await git.run(["merge", "--quiet", "--ff-only", "--no-overwrite-ignore", "--no-autostash", tip]);
    return true;
  }
  const worktrees = (await git.run(["worktree", "list", "--porcelain"])).split("\n");
  if (worktrees.includes(`branch ${ref}`))
    throw new NetclodeError("conflict", `The branch ${branch} is checked out in another worktree. Pull there.`);
  // Naming the old commit makes this fail if someone has moved the branch meanwhile.
  await git.run(["update-ref", "-m", "netclode pull", ref, tip, current]);
  return true;
}

/** If the user has thrown the last pull away, the branch starts afresh. */
async function lastTipIfKept(git: Git, { lastTip, branch }: BranchUpdate): Promise<string> {
  if (!lastTip) return "";
  for (const name of [`refs/heads/${branch}`, "HEAD"]) {
    const commit = await git.resolve(name);
    if (commit && (await isAncestor(git, lastTip, commit))) return lastTip;
  }
  return "";
}

/** The session's files, without the uncommitted changes that the user sent along to files that it has never touched. */
async function sessionsOwnTree(git: Git, head: string, { start, work, scratchFolder }: BranchUpdate): Promise<string> {
  if (!start || work.base === start) return treeOf(git, work.state);
  const touched = new Set<string>();
  for await (const { path } of changesBetween(git, work.base, work.state)) touched.add(path);
  for await (const { path } of changesBetween(git, start, head)) touched.add(path);
  async function* uncommitted(): AsyncGenerator<Change> {
    for await (const change of changesBetween(git, head, work.state)) if (touched.has(change.path)) yield change;
  }
  return changeTree(git, head, uncommitted(), scratchFolder);
}
