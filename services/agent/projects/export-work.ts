// Packs a repository's commits and present files for a pull, and notes what has been pulled.
import { appendFile } from "node:fs/promises";
import { join } from "node:path";
import type { MessageInitShape } from "@bufbuild/protobuf";
import { NetclodeError } from "#lib/base/errors.js";
import type { Git } from "#lib/git/git.js";
import { MAX_KNOWN_COMMITS } from "#lib/git/import-files.js";
import {
  changesBetween,
  changeTree,
  emptyTree,
  existingCommits,
  isObjectId,
  makeCommit,
  treeOf,
} from "#lib/git/objects.js";
import type { ExportWorkRequest, ExportWorkResponseSchema, MarkPulledRequest } from "#proto/netclode/v1/project_pb.js";
import { SAFE_COMMITS_FILE } from "./base-store.js";
import { type PresentState, withPresentState } from "./present-state.js";
import type { Projects, Repository } from "./projects.js";

type Frame = NonNullable<MessageInitShape<typeof ExportWorkResponseSchema>["frame"]>;

export async function exportWork(
  projects: Projects,
  request: ExportWorkRequest,
  send: (frame: Frame) => Promise<void>,
  signal: AbortSignal,
): Promise<void> {
  const { knownCommits } = request;
  if (knownCommits.length > MAX_KNOWN_COMMITS || !knownCommits.every(isObjectId))
    throw new NetclodeError("invalid", `The known commits must be at most ${MAX_KNOWN_COMMITS} ids.`);
  const repository = projects.findRepository(request.project, request.path);
  await withPresentState(projects, repository, signal, async (present) => {
    const { git, head } = present;
    const state = await storeState(repository, present);
    const since = (request.sinceLastPull && repository.pulledState) || repository.base;
    const work = request.withoutHistory
      ? {
          head: "",
          base: await onlyDiffering(present, since, state),
          state: await onlyDiffering(present, state, since),
        }
      : { head, base: repository.base, state };
    await send({ case: "work", value: { ...work, receipt: state } });
    const input = revisions([work.state, work.base], await existingCommits(git, knownCommits));
    for await (const value of git.output(["pack-objects", "--revs", "--stdout", "--delta-base-offset", "-q"], {
      input,
    }))
      await send({ case: "pack", value });
    for (const value of present.warnings) await send({ case: "warning", value });
  });
}

export async function markPulled(projects: Projects, request: MarkPulledRequest, signal: AbortSignal): Promise<void> {
  const repository = projects.findRepository(request.project, request.path);
  const { receipt } = request;
  const store = projects.git(repository.store, signal).with({ GIT_DIR: repository.store });
  if (!isObjectId(receipt) || (await existingCommits(store, [receipt])).length === 0)
    throw new NetclodeError("invalid", "That is not the receipt of an export of this repository.");
  if (receipt === repository.pulledState) return;
  await appendFile(join(repository.store, SAFE_COMMITS_FILE), `^${receipt}\n`);
  await projects.markPulled(repository, receipt);
}

/**
 * Returns a commit of the present files, whose parent is the commit that is checked out. It goes into the store with
 * all that it needs, so that the next pull can leave it out, whatever the user has thrown away by then.
 */
async function storeState(
  { store, base, pulledState }: Repository,
  { git, head, tree }: PresentState,
): Promise<string> {
  if (pulledState && (await isSameState(git, pulledState, head, tree))) return pulledState;
  const state = await makeCommit(git, tree, [head], "The session's files at a pull");
  const pack = git.output(["pack-objects", "--revs", "--stdout", "--delta-base-offset", "-q"], {
    input: revisions([state], [base, pulledState].filter(Boolean)),
  });
  await git.with({ GIT_OBJECT_DIRECTORY: join(store, "objects") }).run(["index-pack", "--stdin"], { input: pack });
  return state;
}

/** Whether the commit `state` was made of this very head and tree. */
export async function isSameState(git: Git, state: string, head: string, tree: string): Promise<boolean> {
  return (await treeOf(git, state)) === tree && (await git.resolve(`${state}^`)) === head;
}

/** A commit with no parent that holds those files of `commit` which `other` lacks, or has otherwise. */
async function onlyDiffering({ git, scratchFolder }: PresentState, commit: string, other: string): Promise<string> {
  const tree = await changeTree(git, await emptyTree(git), changesBetween(git, other, commit), scratchFolder);
  return makeCommit(git, tree, [], "The files that differ");
}

/** The input of `pack-objects --revs`. A known commit's tree is named too, or git would skip only those of parents. */
function revisions(wanted: string[], known: string[]): string[] {
  const knownTrees = known.slice(0, 3).map((commit) => `${commit}^{tree}`);
  return [...wanted, "--not", ...known, ...knownTrees].map((line) => `${line}\n`);
}
