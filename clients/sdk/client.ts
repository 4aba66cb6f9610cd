// The typed client of one control plane.
import { Rpc } from "./rpc.js";
import { Sessions } from "./sessions.js";
import { Terminals } from "./terminals.js";
import { Tokens } from "./tokens.js";
import type { Wire } from "./wire.js";
import { Workspace } from "./workspace.js";

/** Every method fails with a NetclodeError, and takes an abort signal among its options. */
export class Client {
  readonly sessions: Sessions;
  readonly terminals: Terminals;
  readonly tokens: Tokens;
  readonly workspace: Workspace;

  /** @internal */
  constructor(private readonly wire: Wire) {
    const rpc = new Rpc(wire);
    this.sessions = new Sessions(rpc);
    this.terminals = new Terminals(rpc, this.sessions);
    this.tokens = new Tokens(rpc);
    this.workspace = new Workspace(rpc);
  }

  /** Ends every call under way. Sessions keep running. */
  close(): void {
    this.wire.close();
  }
}
