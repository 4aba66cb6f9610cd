// Connections to agents: one for each running session in use, dialled on demand.

import { Http2Connection } from "../../../lib/rpc/node/http2-connection.js";
import { pskClientOptions } from "../../../lib/rpc/node/psk.js";
import { MAX_MESSAGE_BYTES } from "../../../proto/limits.js";
import type { AgentAddress, Backend, Sandbox, SandboxState } from "../backends/sandboxes.js";
import type { BufferBudget, Holding } from "../buffers/buffer-budget.js";
import { sessionKey } from "./session-key.js";

export type RunningSandbox = Sandbox & { state: Extract<SandboxState, { kind: "running" }> };

export function isRunning(sandbox: Sandbox | undefined): sandbox is RunningSandbox {
  return sandbox?.state.kind === "running";
}

export function connectToAgent(masterKey: Uint8Array, sessionId: string, address: AgentAddress): Http2Connection {
  const tls = pskClientOptions(sessionId, sessionKey(masterKey, sessionId));
  if ("path" in address) return new Http2Connection("https://agent", MAX_MESSAGE_BYTES, { ...tls, path: address.path });
  const host = address.host.includes(":") ? `[${address.host}]` : address.host;
  return new Http2Connection(`https://${host}:${address.port}`, MAX_MESSAGE_BYTES, tls);
}

export class Agents {
  private readonly connections = new Map<string, { boot: string; connection: Http2Connection; holding: Holding }>();
  private readonly unwatch: () => void;

  constructor(
    private readonly backend: Backend,
    private readonly budget: BufferBudget,
  ) {
    // Calls end as soon as their session stops running, whatever its agent does or fails to do.
    this.unwatch = backend.watch((id) => {
      const sandbox = backend.get(id);
      if (!isRunning(sandbox) || sandbox.state.boot !== this.connections.get(id)?.boot) this.forget(id);
    });
  }

  connectionTo({ id, owner, state }: RunningSandbox): Http2Connection {
    const known = this.connections.get(id);
    if (known?.boot === state.boot) return known.connection;
    this.forget(id);
    const connection = connectToAgent(this.backend.credentials.masterKey, id, state.address);
    const drop = (): void => this.forget(id);
    const holding = this.budget.open(drop);
    this.budget.claim(holding, { user: owner, isTransfer: false, end: drop });
    holding.add(connection);
    this.connections.set(id, { boot: state.boot, connection, holding });
    return connection;
  }

  close(): void {
    this.unwatch();
    for (const id of this.connections.keys()) this.forget(id);
  }

  private forget(id: string): void {
    this.connections.get(id)?.connection.close();
    this.connections.get(id)?.holding.close();
    this.connections.delete(id);
  }
}
