// What a program tells a copy, and hears from it.
import type { CallOptions } from "../transport/rpc.js";

export interface CopyResult {
  /** Files and links, but not folders. */
  files: number;
  bytes: number;
}

export interface CopyProgress extends CopyResult {
  /** Undefined until the source has been measured, which happens alongside the copy. */
  totalBytes: number | undefined;
}

export interface CopyOptions extends CallOptions {
  onProgress?: ((progress: CopyProgress) => void) | undefined;
  /**
   * One printable line about something that was left out: a socket, a pipe, a device, or what could not be read.
   * The last kind also makes the copy fail, once all the rest has been copied.
   */
  onSkip?: ((message: string) => void) | undefined;
}
