// Forwards local ports to a session's, with one call for each connection.
import { setMaxListeners } from "node:events";
import type { Socket } from "node:net";
import { NetclodeError } from "#lib/base/errors.js";
import { Deferred, onAbort } from "#lib/base/waiting.js";
import { resetSocket } from "#lib/rpc/node/tunnel.js";
import { MAX_PORT } from "#proto/limits.js";
import type { Session } from "../session.js";
import type { Rpc } from "../transport/rpc.js";
import { forwardConnection } from "./forward-connection.js";
import { holdSession } from "./forward-hold.js";
import type { Forward, ForwardedPort, ForwardOptions, PortMapping } from "./forward-options.js";
import { listenOnLoopback } from "./loopback-listener.js";

/** The limit for all ports together. Past the streams that one HTTP/2 connection allows, more would wait silently. */
const MAX_CONNECTIONS = 2000;
const TOO_MANY_CONNECTIONS = `The forward has ${MAX_CONNECTIONS} open connections, which is the limit. More are refused until some close.`;

export async function forward(
  rpc: Rpc,
  session: Session,
  mappings: PortMapping[],
  options: ForwardOptions,
): Promise<Forward> {
  // If the session shares this host's ports, listening on one of its own would keep its server from taking that port,
  // and the forward would connect to itself.
  const shared = session.sharesHostNetwork ? mappings.map(({ remote }) => remote) : [];
  checkMappings(mappings, shared, session);
  const reserved = new Set(shared);
  for (const { local } of mappings) {
    if (local) reserved.add(local);
  }
  const stopped = new AbortController();
  const { signal } = stopped;
  setMaxListeners(0, signal);
  const stopListening = onAbort(options.signal, (error) => stopped.abort(error));
  onAbort(signal, stopListening);
  try {
    const ports: ForwardedPort[] = [];
    let openConnections = 0;
    for (const { remote, local } of mappings) {
      const port = { remote, local: 0 };
      const report = (error: unknown): void => {
        // If the local program reset the connection itself, there is nothing to report.
        if (error instanceof NetclodeError && error.reason !== "canceled") options.onConnectionError?.(error, port);
      };
      const onConnection = (socket: Socket): void => {
        if (openConnections >= MAX_CONNECTIONS) {
          resetSocket(socket);
          report(new NetclodeError("limit", TOO_MANY_CONNECTIONS));
          return;
        }
        openConnections++;
        forwardConnection(rpc, session, socket, remote, () => options.onForeignPort?.(port), signal)
          .catch(report)
          .finally(() => openConnections--);
      };
      const listener = await listenOnLoopback({
        port: local ?? remote,
        mayMove: local === undefined,
        reserved,
        onConnection,
        onRefused: report,
      });
      onAbort(signal, listener.close);
      port.local = listener.port;
      ports.push(port);
    }
    const closed = new NetclodeError("canceled", "The forward was closed.");
    const held = new Deferred();
    const done = holdSession(rpc, session, ports, options, held.resolve, signal)
      .catch((error: unknown) => {
        if (error !== closed) throw error;
      })
      .finally(() => stopped.abort(closed));
    await Promise.race([held.promise, done]);
    const close = async (): Promise<void> => {
      stopped.abort(closed);
      await done.catch(() => {});
    };
    return { ports, done, close };
  } catch (error) {
    stopped.abort();
    throw error;
  }
}

function checkMappings(mappings: PortMapping[], shared: number[], { name }: Session): void {
  if (mappings.length === 0) throw new NetclodeError("invalid", "Give at least one port to forward.");
  for (const { remote, local = 0 } of mappings) {
    if (remote === 0 || ![remote, local].every((port) => Number.isInteger(port) && port >= 0 && port <= MAX_PORT))
      throw new NetclodeError("invalid", `A port is a number from 1 to ${MAX_PORT}.`);
    if (shared.includes(local))
      throw new NetclodeError(
        "invalid",
        `${name} shares its host's ports, so ${local} is its own. Use it directly, or choose another local port.`,
      );
  }
}
