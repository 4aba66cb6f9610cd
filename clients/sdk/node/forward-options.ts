// What a program tells a forward, and hears from it.
import type { NetclodeError } from "../../../lib/base/errors.js";
import type { WaitOptions } from "../sessions.js";

export interface PortMapping {
  remote: number;
  /** Zero picks a free port. Default: the same as `remote` if that can be had, and else a free one. */
  local?: number | undefined;
}

export interface ForwardedPort {
  remote: number;
  /** On 127.0.0.1, and on ::1 where the machine has it. */
  local: number;
}

export interface ForwardOptions extends WaitOptions {
  /** The link has broken or the session has stopped. The forward keeps listening, and never resumes the session. */
  onDisconnect?: ((error: NetclodeError) => void) | undefined;
  onReconnect?: (() => void) | undefined;
  /** One connection has failed, as when nothing listens on the port yet. */
  onConnectionError?: ((error: NetclodeError, port: ForwardedPort) => void) | undefined;
  /**
   * The session shares its host's ports, and a program outside it, such as another session's, listens on this one.
   * Called at the start, after a reconnect, and for each connection that reaches that program. The connection is
   * still carried. An agent that is older than this option never reports it.
   */
  onForeignPort?: ((port: ForwardedPort) => void) | undefined;
}

export interface Forward {
  /** In the order in which they were asked for. */
  readonly ports: ForwardedPort[];
  /** Resolves after `close`. It rejects if the signal aborts, the session is deleted or the token stops working. */
  readonly done: Promise<void>;
  /** Stops listening, and resets the connections. */
  close(): Promise<void>;
}
