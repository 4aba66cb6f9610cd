// The typed client of one control plane.

import { type ExecOptions, type ExecResult, exec } from "./exec.js";
import { Files } from "./files.js";
import type { SessionRef } from "./session.js";
import { Sessions } from "./sessions.js";
import { Terminals } from "./terminals.js";
import { Tokens } from "./tokens.js";
import { Rpc, type WaitListener } from "./transport/rpc.js";
import type { Wire } from "./transport/transport.js";
import { Workspace } from "./workspace.js";

/** Every method fails with a NetclodeError, and takes an abort signal among its options. */
export class Client {
  readonly sessions: Sessions;
  readonly terminals: Terminals;
  readonly files: Files;
  readonly tokens: Tokens;
  readonly workspace: Workspace;
  /** @internal */
  protected readonly rpc: Rpc;

  /** @internal */
  constructor(
    private readonly wire: Wire,
    onWait?: WaitListener,
  ) {
    const rpc = new Rpc(wire, onWait);
    this.rpc = rpc;
    this.sessions = new Sessions(rpc);
    this.terminals = new Terminals(rpc, this.sessions);
    this.files = new Files(rpc, this.sessions);
    this.tokens = new Tokens(rpc);
    this.workspace = new Workspace(rpc);
  }

  /**
   * Runs a program with its arguments, which no shell reads, resuming the session if need be. A failing command
   * resolves too: look at `code`. Aborting ends the command and all that it started.
   */
  async exec(session: SessionRef, argv: string[], options: ExecOptions = {}): Promise<ExecResult> {
    // A time-out counts from when the command starts, so a session that was paused since must be resumed first.
    const ready = options.timeout ? this.sessions.resume(session, options) : this.sessions.ready(session, options);
    return exec(this.rpc, await ready, argv, options);
  }

  /** Ends every call under way. Sessions keep running. */
  close(): void {
    this.wire.close();
  }
}
