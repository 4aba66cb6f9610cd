// Finds the projects with work that deleting the session would lose.
import { treeOf } from "#lib/git/objects.js";
import { isSameState } from "./export-work.js";
import { hasGone, withPresentState } from "./present-state.js";
import type { Projects, Repository } from "./projects.js";

/** Undefined if the session has no project. */
export async function findUnpulledWork(
  projects: Projects,
  signal: AbortSignal,
): Promise<{ projects: string[]; isUncertain: boolean } | undefined> {
  const records = projects.list();
  if (records.length === 0) return undefined;
  const found = { projects: [] as string[], isUncertain: false };
  for (const record of records) {
    for (const repository of projects.repositoriesOf(record)) {
      // The repository around it shows whether it was moved or removed.
      if (repository.path !== "" && hasGone(repository)) continue;
      try {
        if (!(await hasUnpulledWork(projects, repository, signal))) continue;
        found.projects.push(record.name);
        break;
      } catch {
        // The folder may have been renamed, or the disk may be full.
        found.isUncertain = true;
      }
    }
  }
  return found;
}

function hasUnpulledWork(projects: Projects, repository: Repository, signal: AbortSignal): Promise<boolean> {
  const { start, base, pulledState } = repository;
  return withPresentState(projects, repository, signal, async ({ git, head, tree, warnings }) => {
    if (warnings.length > 0) return true;
    if (head === start && tree === (await treeOf(git, base))) return false;
    return !pulledState || !(await isSameState(git, pulledState, head, tree));
  });
}
