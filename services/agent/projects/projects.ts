// The session's projects: finding them, adding one, and remembering what has been pulled.
import { lstatSync, rmSync } from "node:fs";
import { mkdir, rename, rm } from "node:fs/promises";
import { join } from "node:path";
import { NetclodeError } from "#lib/base/errors.js";
import { printable } from "#lib/base/printable.js";
import { Git } from "#lib/git/git.js";
import { noProject, noSuchProject } from "#lib/git/project-errors.js";
import { randomId } from "#lib/host/random-id.js";
import type { Environment } from "../processes/environment.js";
import { launchCommand } from "../processes/launcher.js";
import { type ProjectRecord, ProjectsFile, type RepositoryRecord } from "./projects-file.js";

/** Each fork of a fork can add one, or 16 clones. */
const MAX_PROJECTS = 200;

/** One repository of a project, with the places of its files. */
export interface Repository extends RepositoryRecord {
  /** Its path in the workspace, for messages. */
  name: string;
  folder: string;
  /** See base-store.ts. */
  store: string;
  /** The state that was last pulled from this session, or "". */
  pulledState: string;
  /** The folders of the project's repositories inside this one, relative to it. */
  innerPaths: string[];
}

/** A project that is complete, but not yet in the workspace. */
export interface NewProject extends Pick<ProjectRecord, "originalName" | "url" | "repositories"> {
  folder: string;
  /** Holds a store for each repository, named by its place in the list. */
  storesFolder: string;
}

export class Projects {
  private readonly file: ProjectsFile;
  private readonly storesFolder: string;
  private readonly scratchRoot: string;

  constructor(
    private readonly environment: Environment,
    private readonly sessionId: string,
    /** Called when the session turns out to have a project, and for each new one. */
    private readonly onProject: () => void,
  ) {
    this.file = new ProjectsFile(environment.ownFolder);
    this.storesFolder = join(environment.ownFolder, "projects");
    this.scratchRoot = join(environment.ownFolder, "projects-scratch");
  }

  /** Clears away what an earlier agent left unfinished, and has shells start in the project. It never throws. */
  start(): void {
    try {
      const projects = this.list();
      this.environment.projectFolder = projects.findLast(isImported)?.name ?? "";
      if (projects.length > 0) this.onProject();
      rmSync(this.scratchRoot, { recursive: true, force: true });
    } catch {
      // Each call that needs the file says what is wrong with it.
    }
  }

  list(): ProjectRecord[] {
    return this.file.read();
  }

  /** The project of that name. With "", the newest import, or else every clone. */
  choose(name: string): ProjectRecord[] {
    const projects = this.list();
    if (projects.length === 0) throw noProject();
    const chosen = projects.findLast((project) => (name ? project.name === name : isImported(project)));
    if (chosen) return [chosen];
    if (!name) return projects;
    throw noSuchProject(name, projects);
  }

  repositoriesOf({ id, name, repositories }: ProjectRecord): Repository[] {
    return repositories.map((record, index) => {
      const prefix = record.path && `${record.path}/`;
      const inner = repositories.filter((other) => other !== record && other.path.startsWith(prefix));
      return {
        ...record,
        name: join(name, record.path),
        folder: join(this.environment.workspace, name, record.path),
        store: join(this.storesFolder, id, `${index}`),
        pulledState: record.pulled?.sessionId === this.sessionId ? record.pulled.state : "",
        innerPaths: inner.map(({ path }) => path.slice(prefix.length)),
      };
    });
  }

  findRepository(projectName: string, path: string): Repository {
    const [project] = this.choose(projectName);
    const repository = project && this.repositoriesOf(project).find((candidate) => candidate.path === path);
    if (!repository) throw new NetclodeError("not-found", `The project has no repository "${printable(path, 200)}".`);
    return repository;
  }

  /** Moves a project into the workspace, under a name that nothing there has. Returns that name. */
  async add({ folder, storesFolder, ...details }: NewProject): Promise<string> {
    const workspace = this.environment.defaultFolder();
    const id = randomId();
    let name = details.originalName;
    await this.file.update(async (projects) => {
      if (projects.length >= MAX_PROJECTS)
        throw new NetclodeError("limit", `A home may have ${MAX_PROJECTS} projects.`);
      const isTaken = (): boolean =>
        projects.some((project) => project.name === name) ||
        lstatSync(join(workspace, name), { throwIfNoEntry: false }) !== undefined;
      for (let copy = 2; isTaken(); copy++) name = `${details.originalName}-${copy}`;
      await mkdir(this.storesFolder, { recursive: true });
      await rename(storesFolder, join(this.storesFolder, id));
      await rename(folder, join(workspace, name));
      return [...projects, { id, name, ...details }];
    });
    if (isImported(details)) this.environment.projectFolder = name;
    this.onProject();
    return name;
  }

  markPulled({ name }: Repository, state: string): Promise<void> {
    return this.file.update((projects) => {
      for (const project of projects) {
        const record = project.repositories.find(({ path }) => join(project.name, path) === name);
        if (record) record.pulled = { sessionId: this.sessionId, state };
      }
      return projects;
    });
  }

  /** git as the user's own commands get it. */
  git(cwd: string, signal?: AbortSignal): Git {
    return Git.at({ cwd, env: this.environment.variables(), signal, launch: launchCommand });
  }

  /** Gives `use` an empty folder on the home's disk, and removes it afterwards. */
  async withScratchFolder<Result>(use: (folder: string) => Promise<Result>): Promise<Result> {
    const folder = join(this.scratchRoot, randomId());
    await mkdir(folder, { recursive: true });
    try {
      return await use(folder);
    } finally {
      // What cannot be removed now goes at the agent's next start.
      await rm(folder, { recursive: true, force: true, maxRetries: 3 }).catch(() => {});
    }
  }
}

export function isImported({ url }: Pick<ProjectRecord, "url">): boolean {
  return url === "";
}
