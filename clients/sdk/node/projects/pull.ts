// Brings a session's work on a project to this machine, one repository at a time.

import { createHash } from "node:crypto";
import { existsSync } from "node:fs";
import { realpath } from "node:fs/promises";
import { join, posix, sep } from "node:path";
import { hasReason, NetclodeError } from "#lib/base/errors.js";
import { printable } from "#lib/base/printable.js";
import { formatBytes } from "#lib/base/units.js";
import type { Git } from "#lib/git/git.js";
import { MAX_KNOWN_COMMITS } from "#lib/git/import-files.js";
import { existingCommits, isAncestor, isObjectId } from "#lib/git/objects.js";
import { type ExportedWork, ProjectService, type Repository } from "#proto/netclode/v1/project_pb.js";
import { mayManage, type Session } from "../../session.js";
import type { Rpc } from "../../transport/rpc.js";
import { applyWork, findUndoneChanges } from "./apply-work.js";
import { chooseProject } from "./choose-project.js";
import { findLocalFolder, type LocalFolder, openPlainFolder, withScratchFolder } from "./local-folder.js";
import { requireWindowsNames } from "./path-checks.js";
import type { PullOptions, PullResult } from "./project-options.js";
import { checkBranchName, defaultBranch, fastForward, makeTip } from "./pull-branch.js";
import { receiveWork } from "./receive-work.js";

const { method } = ProjectService;

export async function pull(rpc: Rpc, getSession: () => Promise<Session>, options: PullOptions): Promise<PullResult> {
  const { into = ".", signal } = options;
  try {
    const local = await findLocalFolder(into, signal);
    if (options.branch !== undefined) await checkBranchName(local.git, options.branch);
    const session = await getSession();
    const { projects } = await rpc.callRetrying(method.listProjects, { session: session.id }, { signal });
    const project = await chooseProject(projects, local, options.project);
    if (local.isPlain && !options.apply) {
      const problem = `${local.git.folder} is not a Git repository, so it has no branch to pull to.`;
      throw new NetclodeError("invalid", `${problem} Merge the changes into its files with --apply.`);
    }
    const isColleague = !mayManage(session) && (await rpc.require("teams", { signal })).user !== session.owner;
    const puller = new Puller(rpc, session, project.name, options, isColleague);
    for (const repository of project.repositories) {
      if (![repository.base, repository.start || repository.base].every(isObjectId))
        throw new NetclodeError("invalid", "The session's record of the project is damaged.");
      await withScratchFolder((folder) => puller.pull(repository, local, folder));
    }
    return puller.result;
  } catch (error) {
    throw NetclodeError.from(error, "failed");
  }
}

/** The session names the path, so it counts only if it leads to a repository inside the project, through no link. */
async function openInner(top: Git, path: string): Promise<Git | undefined> {
  const folder = join(top.folder, path);
  const isInside = folder.startsWith(top.folder + sep) && folder === (await realpath(folder).catch(() => ""));
  return isInside && existsSync(join(folder, ".git")) ? top.in(folder) : undefined;
}

class Puller {
  readonly result: PullResult;

  constructor(
    private readonly rpc: Rpc,
    private readonly session: Session,
    private readonly project: string,
    private readonly options: PullOptions,
    /** A session remembers one last pull, which is its owner's. A colleague neither goes by that nor moves it. */
    private readonly isColleague: boolean,
  ) {
    this.result = {
      project: printable(project),
      branch: null,
      commit: null,
      updated: false,
      appliedFiles: 0,
      conflicts: [],
    };
  }

  async pull(repository: Repository, top: LocalFolder, scratchFolder: string): Promise<void> {
    const { path } = repository;
    if (path === "" && top.isPlain) return this.intoPlainFolder(repository, top.git, scratchFolder);
    if (path === "") return this.intoRepository(repository, top.git, scratchFolder);
    const inner = await openInner(top.git, path);
    try {
      if (inner) await this.intoRepository(repository, inner, scratchFolder);
      else this.options.onWarning?.(`${printable(path, 200)} is left out, since it is not a repository here.`);
    } catch (error) {
      // The session has removed the submodule.
      if (!hasReason(error, "not-found")) throw error;
      this.options.onWarning?.(printable(error.message));
    }
  }

  private async intoRepository(repository: Repository, git: Git, scratchFolder: string): Promise<void> {
    const { path, start } = repository;
    const { owner, name } = this.session;
    const { branch = defaultBranch(this.isColleague ? `${owner}-${name}` : name), apply, again } = this.options;
    const refs = this.refsFor(git);
    const [lastState = "", lastTip = "", applied = "", head = ""] = await Promise.all(
      [refs.state, refs.tip, refs.applied, "HEAD"].map((ref) => git.resolve(ref)),
    );
    const knownCommits = await listKnownCommits(git, [lastState, repository.base, start, head]);
    const work = await this.receive(repository, git, { knownCommits });

    const tip = await makeTip(git, { branch, sessionName: this.session.name, start, work, lastTip, scratchFolder });
    const hasWork = tip !== (start || work.base);
    // A submodule in which nothing has happened gets no branch.
    if (hasWork || path === "") {
      if ((await fastForward(git, branch, tip)) && hasWork) this.result.updated = true;
      const updates = { [refs.base]: work.base, [refs.state]: work.state, [refs.tip]: tip };
      const input = Object.entries(updates).map(([ref, id]) => `update ${ref} ${id}\n`);
      await git.run(["update-ref", "--stdin"], { input });
    }
    if (path === "") Object.assign(this.result, { branch, commit: tip });
    await this.markPulled(repository, work);
    if (!apply) return;

    let base = applied || work.base;
    if (again) base = work.base;
    else if (await isMerged(git, tip, start)) base = work.state;
    else if (await isMerged(git, lastTip, start)) base = lastState;
    await this.apply(repository, git, { base, state: work.state, scratchFolder });
    const undone = start ? await findUndoneChanges(git, start, base, work) : [];
    if (undone.length > 0) {
      const names = printable(undone.map((file) => posix.join(path, file)).join(", "), 300);
      const remedy = `\`git show ${refs.backup}:PATH\` prints a file as it was.`;
      this.options.onWarning?.(`The session has undone your uncommitted changes to ${names}. ${remedy}`);
    }
  }

  /** Nothing here remembers the last pull, so the session sends the files that it has changed since. */
  private async intoPlainFolder(repository: Repository, inFolder: Git, scratchFolder: string): Promise<void> {
    const git = await openPlainFolder(inFolder, join(scratchFolder, "plain"), repository.base);
    const sinceLastPull = !this.options.again && !this.isColleague;
    const work = await this.receive(repository, git, { withoutHistory: true, sinceLastPull });
    await this.apply(repository, git, { base: work.base, state: work.state, scratchFolder });
    await this.markPulled(repository, work);
  }

  private async receive(
    { path }: Repository,
    git: Git,
    form: { knownCommits: string[] } | { withoutHistory: true; sinceLastPull: boolean },
  ): Promise<ExportedWork> {
    const { signal, onPullProgress, onWarning = () => {} } = this.options;
    const label = posix.join(this.project, path);
    onPullProgress?.(`Receiving ${label}`);
    const onBytes = (total: number): void => onPullProgress?.(`Receiving ${label}: ${formatBytes(total)}`);
    const request = { session: this.session.id, project: this.project, path, ...form };
    const work = await receiveWork(this.rpc, git, request, { signal, onBytes, onWarning });
    if (process.platform === "win32") await requireWindowsNames(git, work);
    return work;
  }

  private async markPulled({ path }: Repository, { receipt }: ExportedWork): Promise<void> {
    if (this.isColleague) return;
    const request = { session: this.session.id, project: this.project, path, receipt };
    await this.rpc.callRetrying(method.markPulled, request, { signal: this.options.signal });
  }

  private async apply(
    { path }: Repository,
    git: Git,
    merge: { base: string; state: string; scratchFolder: string },
  ): Promise<void> {
    this.options.onPullProgress?.(`Merging ${posix.join(this.project, path)}`);
    const { applied: appliedRef, backup: backupRef } = this.refsFor(git);
    const { files, conflicts } = await applyWork(git, {
      ...merge,
      appliedRef,
      backupRef,
      sessionName: this.session.name,
    });
    this.result.appliedFiles += files;
    for (const conflict of conflicts) this.result.conflicts.push(posix.join(path, conflict));
    if (files > 0 && this.options.signal?.aborted) {
      const outcome = conflicts.length > 0 ? `, with conflicts in ${printable(conflicts.join(", "), 300)}` : "";
      this.options.onWarning?.(`The merge into ${git.folder} had begun, so it was finished${outcome}.`);
    }
  }

  /** They go by the session's id, since its name may be used again. What has been applied differs between worktrees. */
  private refsFor({ folder }: Git): Record<"base" | "state" | "tip" | "applied" | "backup", string> {
    const prefix = `refs/netclode/${this.session.id}/${shortHash(this.project)}`;
    return {
      base: `${prefix}/base`,
      state: `${prefix}/state`,
      tip: `${prefix}/tip`,
      applied: `${prefix}/applied-${shortHash(folder)}`,
      backup: "refs/netclode/before-apply",
    };
  }
}

/** Whether the user has merged a pulled commit, or has it checked out. Its changes then count as applied. */
async function isMerged(git: Git, commit: string, start: string): Promise<boolean> {
  const head = await git.resolve("HEAD");
  if (!commit || !head || !(await isAncestor(git, commit, head))) return false;
  // A session that has gone back to an earlier commit has made a change that the user does not have.
  return !start || !(await isAncestor(git, commit, start));
}

/** Commits that the session need not send. `likeliest` come first, and then those of the latest refs. */
async function listKnownCommits(git: Git, likeliest: string[]): Promise<string[]> {
  const count = `--count=${MAX_KNOWN_COMMITS - likeliest.length}`;
  const latest = await git.run(["for-each-ref", count, "--sort=-committerdate", "--format=%(objectname)"]);
  return existingCommits(git, [...new Set([...likeliest, ...latest.split("\n")])].filter(isObjectId));
}

function shortHash(text: string): string {
  return createHash("sha256").update(text).digest("hex").slice(0, 8);
}
