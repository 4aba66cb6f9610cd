// A session's projects, and what has changed in them. node/projects/ adds what needs this machine's files.
import { NetclodeError } from "#lib/base/errors.js";
import { printable } from "#lib/base/printable.js";
import {
  DiffFormat,
  type DiffProjectResponse,
  ProjectService,
  UnpulledWorkService,
} from "#proto/netclode/v1/project_pb.js";
import { refOf, type SessionRef } from "./session.js";
import type { Sessions } from "./sessions.js";
import type { CallOptions, Rpc } from "./transport/rpc.js";

const { method } = ProjectService;

/** A folder of the workspace that was copied in or cloned, and whose changes can be shown and pulled. */
export interface Project {
  /** Its folder in the workspace. */
  name: string;
  /** Where it was cloned from, without credentials, or null if it was copied in. */
  url: string | null;
}

export interface ChangedFile {
  path: string;
  /** The earlier path of a file that was renamed, or null. */
  oldPath: string | null;
  /** Both counts are 0 for a binary file. */
  addedLines: number;
  removedLines: number;
  binary: boolean;
}

export interface UnpulledWork {
  /** The names of the projects that have work which no pull has brought back. */
  projects: string[];
  /** True if some project could not be checked, and so may have such work too. */
  uncertain: boolean;
}

export interface ChangesOptions extends CallOptions {
  /**
   * The project's folder in the workspace. Default: the one that was copied in last, or else every clone. With several,
   * each path starts with its project's name.
   */
  project?: string | undefined;
  /** Called with a printable sentence about work that is left out, such as commits on another branch. */
  onWarning?: ((message: string) => void) | undefined;
}

export interface DiffOptions extends ChangesOptions {
  /** Whether the patch holds the contents of binary files, which `git apply` needs. Default: true. */
  binary?: boolean | undefined;
}

/** Shows what a session has done to its projects. Each method but `unpulled` resumes the session. */
export class Projects {
  /** @internal */
  constructor(
    protected readonly rpc: Rpc,
    protected readonly sessions: Sessions,
  ) {}

  /** Oldest first. */
  async list(session: SessionRef, options: CallOptions = {}): Promise<Project[]> {
    const id = await this.readyId(session, options);
    const { projects } = await this.rpc.callRetrying(method.listProjects, { session: id }, options);
    return projects.map(({ name, url }) => ({ name, url: url || null }));
  }

  /** Yields the parts of a patch of all that has changed since the project arrived, committed or not. */
  async *diff(session: SessionRef, options: DiffOptions = {}): AsyncGenerator<Uint8Array> {
    const format = options.binary === false ? DiffFormat.TEXT : DiffFormat.UNSPECIFIED;
    for await (const frame of this.diffFrames(session, format, options)) if (frame.case === "patch") yield frame.value;
  }

  /** Yields each file of that patch. */
  async *changes(session: SessionRef, options: ChangesOptions = {}): AsyncGenerator<ChangedFile> {
    for await (const frame of this.diffFrames(session, DiffFormat.FILES, options)) {
      if (frame.case !== "file") continue;
      const { path, oldPath, addedLines, removedLines, isBinary } = frame.value;
      yield { path, oldPath: oldPath || null, addedLines, removedLines, binary: isBinary };
    }
  }

  /** Says what deleting the session would lose. For a paused one, that is what was found just before the pause. */
  async unpulled(session: SessionRef, options: CallOptions = {}): Promise<UnpulledWork> {
    await this.rpc.require("projects", options);
    const request = { session: refOf(session) };
    const { work } = await this.rpc.callRetrying(UnpulledWorkService.method.getUnpulledWork, request, options);
    return { projects: work?.projects ?? [], uncertain: work?.isUncertain ?? false };
  }

  /** @internal */
  protected async readyId(session: SessionRef, { signal }: CallOptions): Promise<string> {
    await this.rpc.require("projects", { signal });
    return (await this.sessions.ready(session, { signal })).id;
  }

  private async *diffFrames(
    session: SessionRef,
    format: DiffFormat,
    { project, onWarning, signal }: ChangesOptions,
  ): AsyncGenerator<DiffProjectResponse["frame"]> {
    const id = await this.readyId(session, { signal });
    const stream = await this.rpc.open(method.diffProject, { isBulk: true, signal });
    try {
      stream.send({ session: id, project, format });
      stream.channel.end();
      for await (const { frame } of stream) {
        if (frame.case === "warning") onWarning?.(printable(frame.value));
        else yield frame;
      }
    } catch (error) {
      throw NetclodeError.from(error, "failed");
    } finally {
      stream.channel.abort();
    }
  }
}
