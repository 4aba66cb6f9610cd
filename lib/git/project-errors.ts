// The errors for a project that is not there, which the agent gives for `diff`, and the SDK for `pull`.
import { NetclodeError } from "#lib/base/errors.js";
import { printable } from "#lib/base/printable.js";

type Named = { name: string };

export function noProject(): NetclodeError {
  const cause = "A project comes with --from or --repo, though not with the --repo of an older netclode.";
  return new NetclodeError("not-found", `The session has no project. ${cause} Copy other files with \`netclode cp\`.`);
}

export function noSuchProject(name: string, projects: Named[]): NetclodeError {
  const problem = `The session has no project "${printable(name, 200)}".`;
  return new NetclodeError("not-found", `${problem} It has: ${namesOf(projects)}.`);
}

export function namesOf(projects: Named[]): string {
  return printable(projects.map(({ name }) => name).join(", "));
}
