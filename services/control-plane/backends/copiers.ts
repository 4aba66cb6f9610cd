// How a backend runs copiers. A copier takes and restores one session's snapshots, or fills a fork's home. It runs
// outside the session's sandbox, whether or not the session is paused, and exits once it has been idle for a while.
import type { AgentAddress, Sandbox } from "./sandboxes.js";

/** It is dialled as an agent is, with the session's id and this key. */
export interface Copier {
  /** It may not be listening yet, or may just have exited. The caller then opens it again. */
  address: AgentAddress;
  /** No sandbox may ever learn this, or it could delete its own snapshots. */
  key: Buffer;
}

export interface CopierOptions {
  /** Takes what the start is waiting for. */
  onProgress(text: string): void;
  signal: AbortSignal;
}

export interface Copiers {
  /**
   * Returns the session's copier, and starts it if there is none. A session never has two at once, among all replicas,
   * and a copier relies on that. The copier of an unfinished fork can also read the fork's source. Fails with
   * "session-not-found" if the session or that source has been deleted.
   */
  open(sandbox: Sandbox, options: CopierOptions): Promise<Copier>;
}

/** The name from which a copier's key is derived, in place of the session's id. No id holds a slash. */
export function copierKeyName(sessionId: string): string {
  return `copier/${sessionId}`;
}
