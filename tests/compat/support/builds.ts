// Today's build and each release's, as folders that hold the package.
import { cpSync, mkdirSync, mkdtempSync, readFileSync, rmSync, symlinkSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { packagePath } from "#lib/host/package-path.js";
import { User } from "../../support/user.js";

export interface Build {
  name: string;
  folder: string;
}

export const TODAY: Build = { name: "today", folder: packagePath() };

/** tests/compat/run has built them. */
export const RELEASES: Build[] = readFileSync(packagePath("tests/compat/releases.txt"), "utf8")
  .trim()
  .split(/\s+/)
  .map((commit) => ({ name: commit, folder: packagePath(".releases", commit) }));

/** The same person, with the CLI of `build`. */
export function using({ folder }: Pick<Build, "folder">, user: User) {
  return new User(user.env, [process.execPath, join(folder, "dist/cli/main.js")]);
}

/** A project with `build` in its node_modules, which goes when the test ends. */
export function installed(build: Build) {
  const project = mkdtempSync(join(tmpdir(), "ncl-project-"));
  onTestFinished(() => rmSync(project, { recursive: true }));
  const folder = join(project, "node_modules/netclode");
  /** As npm does, it deletes the old files from under whatever still runs them. */
  const install = ({ folder: source }: Build) => {
    rmSync(folder, { recursive: true, force: true });
    mkdirSync(folder, { recursive: true });
    for (const part of ["package.json", "dist"]) cpSync(join(source, part), join(folder, part), { recursive: true });
    symlinkSync(join(source, "node_modules"), join(folder, "node_modules"));
  };
  install(build);
  return { project, folder, install };
}
