// Chooses which of a session's projects a local folder is to get, so that work never lands in an unrelated one.
import { basename } from "node:path";
import { NetclodeError } from "#lib/base/errors.js";
import { existingCommits, isObjectId } from "#lib/git/objects.js";
import { namesOf, noProject, noSuchProject } from "#lib/git/project-errors.js";
import { repoAddress } from "#lib/git/repo-url.js";
import type { Project } from "#proto/netclode/v1/project_pb.js";
import { GitSettings } from "./git-settings.js";
import type { LocalFolder } from "./local-folder.js";

/** `wanted` is the name that the user gave, which is taken as it is. */
export async function chooseProject(projects: Project[], local: LocalFolder, wanted?: string): Promise<Project> {
  if (projects.length === 0) throw noProject();
  if (wanted !== undefined) {
    const named = projects.find(({ name }) => name === wanted);
    if (named) return named;
    throw noSuchProject(wanted, projects);
  }

  const likeness = await measureLikeness(projects, local);
  const related = projects.filter((project) => likeness(project) > 0);
  const newestImport = projects.findLast(({ isImported }) => isImported);
  if (newestImport && related.includes(newestImport)) return newestImport;
  const [best, second] = related.sort((a, b) => likeness(b) - likeness(a));
  if (best && (!second || likeness(second) < likeness(best))) return best;
  const names = namesOf(projects);
  const problem = best
    ? `${local.git.folder} fits several of the session's projects (${names}). Choose one`
    : `${local.git.folder} is not where the session's work (${names}) came from. Pull there, or insist`;
  throw new NetclodeError("invalid", `${problem} with --project NAME.`);
}

/** The result gives 0 for a project that has nothing in common with the folder. */
async function measureLikeness(projects: Project[], { git, isPlain }: LocalFolder): Promise<(of: Project) => number> {
  const startOf = (project: Project): string => project.repositories[0]?.start ?? "";
  const knownStarts = isPlain ? [] : await existingCommits(git, projects.map(startOf).filter(isObjectId));
  const remotes = isPlain ? [] : (await GitSettings.read(git)).valuesOf(/^remote\..+\.url$/).map(repoAddress);
  return (project) => {
    const start = startOf(project);
    let likeness = 0;
    if (project.url && remotes.includes(repoAddress(project.url))) likeness += 2;
    if (knownStarts.includes(start)) likeness += 2;
    // Where there is a history to go by, the same name only settles a tie.
    if (project.originalName === basename(git.folder) && (likeness > 0 || !start)) likeness += 1;
    return likeness;
  };
}
