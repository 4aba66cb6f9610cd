// Gives cloned projects the user's name and email. They go in each repository, since ~/.gitconfig is the user's own.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { NetclodeError } from "#lib/base/errors.js";
import type { SetAuthorRequest } from "#proto/netclode/v1/project_pb.js";
import { isImported, type Projects } from "./projects.js";

const MAX_LENGTH = 1000;

export async function setAuthor(projects: Projects, author: SetAuthorRequest, signal: AbortSignal): Promise<void> {
  const settings = Object.entries({ "user.name": author.name, "user.email": author.email });
  if (settings.some(([, value]) => value.length > MAX_LENGTH || /\p{Cc}/u.test(value)))
    throw new NetclodeError(
      "invalid",
      `An author's name and email must each be one line of up to ${MAX_LENGTH} characters.`,
    );
  const clones = projects.list().filter((project) => !isImported(project));
  for (const { folder } of clones.flatMap((project) => projects.repositoriesOf(project))) {
    if (!existsSync(join(folder, ".git"))) continue;
    const git = projects.git(folder, signal);
    for (const [key, value] of settings) {
      if (value && !(await git.ask(["config", "--local", key]))) await git.run(["config", "--local", "--", key, value]);
    }
  }
}
