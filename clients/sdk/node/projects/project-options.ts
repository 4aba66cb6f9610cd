// The options and results of `projects.createSession` and `projects.pull`.
import type { Session } from "../../session.js";
import type { CallOptions } from "../../transport/rpc.js";

export interface ProjectOptions extends CallOptions {
  /**
   * A folder to copy into the workspace, where shells then start. Of a repository's subfolder, the whole repository is
   * copied. Default: none.
   */
  from?: string | undefined;
  /** Ignored files and folders to copy too, relative to `from`. Default: none. */
  include?: string[] | undefined;
  /** Called with a line such as "Sending api: 45% of 12 MiB" as the copy goes on. */
  onCopyProgress?: ((text: string) => void) | undefined;
  /** Called with a printable sentence about anything that went otherwise than asked, such as a name that was taken. */
  onWarning?: ((message: string) => void) | undefined;
}

export interface SessionWithProject {
  session: Session;
  /** The copy's folder in the workspace, or null without `from`. */
  project: string | null;
}

export interface PullOptions extends CallOptions {
  /** The local repository, or a folder inside it. Default: the current folder. */
  into?: string | undefined;
  /** The project's folder in the workspace. Default: the one that belongs to the local repository. */
  project?: string | undefined;
  /** Default: "netclode/" and the session's name. */
  branch?: string | undefined;
  /** Whether to merge the session's changes into the working tree too. Default: false. */
  apply?: boolean | undefined;
  /** With `apply`: whether to merge changes that were applied before too. Default: false. */
  again?: boolean | undefined;
  /** Called with a line such as "Receiving api: 12 MiB" as the pull goes on. */
  onPullProgress?: ((text: string) => void) | undefined;
  /** Called with a printable sentence about work that is left out, such as commits on another branch. */
  onWarning?: ((message: string) => void) | undefined;
}

/** It is plain JSON, and is what the CLI prints with --json. */
export interface PullResult {
  project: string;
  /** The branch that holds the work, and its commit. Both are null for a folder that is not a repository. */
  branch: string | null;
  commit: string | null;
  /** Whether the branch has got anything new, here or in a submodule. */
  updated: boolean;
  /** How many files `apply` has merged changes into. */
  appliedFiles: number;
  /** The paths that `apply` has left with conflicts. */
  conflicts: string[];
}
