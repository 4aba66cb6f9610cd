// The types of reading and copying dotfiles.
import type { CallOptions } from "../../transport/rpc.js";

/** The contents of a local folder, ready to be copied into the homes of any number of sessions. */
export interface Dotfiles {
  /** The folder's absolute path. */
  folder: string;
  /** Each `path` is relative to the folder. The files of one folder are next to each other. */
  files: { path: string; mode: number; contents: Uint8Array }[];
  /** The permissions of each folder within it, by its relative path. */
  folderModes: Map<string, number>;
}

export interface DotfilesOptions extends CallOptions {
  /** Called with a sentence about each thing that is left out of the folder, such as a broken link. */
  onSkip?: ((message: string) => void) | undefined;
}

export interface DotfilesResult {
  /** The paths that were written. */
  copied: string[];
  /** The paths that were not written, because the session has a version of its own, or a link is in their way. */
  kept: string[];
}
