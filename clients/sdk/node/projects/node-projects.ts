// Projects in Node, which adds what needs this machine's files and git. Each part is loaded when first used.
import { Projects } from "../../projects.js";
import type { Session, SessionRef } from "../../session.js";
import type { CreateOptions } from "../../sessions.js";
import type { ProjectOptions, PullOptions, PullResult, SessionWithProject } from "./project-options.js";

/** Takes projects into sessions, and brings the work back. */
export class NodeProjects extends Projects {
  /**
   * Like `sessions.create`, but it also copies `from` in, and gives the clones of `repos` your Git name and email. If
   * the copy fails or is aborted, the session is deleted again, unless someone has used it meanwhile.
   */
  createSession(options: Omit<CreateOptions, "wait" | "requestId"> & ProjectOptions): Promise<SessionWithProject> {
    // With a request id, the call could return an older session, which a failed copy must not delete.
    return this.createWith(() => this.sessions.create({ ...options, wait: true, requestId: undefined }), options);
  }

  /** @internal */
  async createWith(
    create: () => Promise<Session>,
    options: ProjectOptions & Pick<CreateOptions, "repos">,
  ): Promise<SessionWithProject> {
    const { createWithProject } = await import("./create-with-project.js");
    return createWithProject({ rpc: this.rpc, sessions: this.sessions, create }, options);
  }

  /**
   * Brings the session's work, committed or not, to a branch of the local repository, by fast-forward only. It fails
   * with "conflict" if that branch holds other work. A conflict of `apply` is no failure, so check `conflicts`.
   */
  async pull(session: SessionRef, options: PullOptions = {}): Promise<PullResult> {
    const [{ pull }] = await Promise.all([import("./pull.js"), this.rpc.require("projects", options)]);
    return pull(this.rpc, () => this.sessions.ready(session, { signal: options.signal }), options);
  }
}
