// Forwards local ports to a session's, with one call for each connection.
import { setMaxListeners } from "node:events";
import type { Socket } from "node:net";
import { hasReason, NetclodeError } from "../../../lib/base/errors.js";
import { Deferred, onAbort } from "../../../lib/base/waiting.js";
import { receiveAll, reset, sendAll } from "../../../lib/rpc/node/tunnel.js";
import type { ClientStream } from "../../../lib/rpc/stream.js";
import { MAX_PORT } from "../../../proto/limits.js";
import { PortService } from "../../../proto/netclode/v1/port_pb.js";
import type { Session } from "../session.js";
import { type Attempt, ReconnectLoop } from "../transport/reconnect.js";
import { type Rpc, retrying } from "../transport/rpc.js";
import type { Forward, ForwardedPort, ForwardOptions, PortMapping } from "./forward-options.js";
import { listenOnLoopback } from "./loopback-listener.js";

const { method } = PortService;
/** For all ports together. Past the streams that one HTTP/2 connection allows, more would wait without a word. */
const MAX_CONNECTIONS = 2000;
const TOO_MANY_CONNECTIONS = `The forward has ${MAX_CONNECTIONS} open connections, which is the limit. More are refused until some close.`;

export async function forward(
  rpc: Rpc,
  session: Session,
  mappings: PortMapping[],
  options: ForwardOptions,
): Promise<Forward> {
  // Listening on a port of a session that shares the host's would shut its server out, and forward to itself.
  const shared = session.sharesHostNetwork ? mappings.map(({ remote }) => remote) : [];
  check(mappings, shared, session);
  const reserved = new Set([...shared, ...mappings.flatMap(({ local }) => local || [])]);
  const stopped = new AbortController();
  const { signal } = stopped;
  setMaxListeners(0, signal);
  onAbort(
    signal,
    onAbort(options.signal, (error) => stopped.abort(error)),
  );
  try {
    const ports: ForwardedPort[] = [];
    let openConnections = 0;
    for (const { remote, local } of mappings) {
      const port = { remote, local: 0 };
      const report = (error: unknown): void => {
        // The local program's own resets are its affair.
        if (error instanceof NetclodeError && error.reason !== "canceled") options.onConnectionError?.(error, port);
      };
      const onConnection = (socket: Socket): void => {
        if (openConnections >= MAX_CONNECTIONS) {
          reset(socket);
          report(new NetclodeError("limit", TOO_MANY_CONNECTIONS));
          return;
        }
        openConnections++;
        carry(rpc, session, socket, remote, () => options.onForeignPort?.(port), signal)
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
    const done = hold(rpc, session, ports, options, held.resolve, signal)
      .catch((error: unknown) => (error === closed ? undefined : Promise.reject(error)))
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

function check(mappings: PortMapping[], shared: number[], { name }: Session): void {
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

/** Keeps the session from its idle pause, and learns when it has gone for good. */
function hold(
  rpc: Rpc,
  session: Session,
  ports: ForwardedPort[],
  options: ForwardOptions,
  onFirstHeld: () => void,
  signal: AbortSignal,
): Promise<void> {
  let state: "starting" | "up" | "down" = "starting";
  let stoppage: NetclodeError | undefined;
  const connect = async (attempt: Attempt): Promise<void> => {
    stoppage = undefined;
    try {
      // It stays off the bulk connection, where a heartbeat could wait behind data.
      const stream = await rpc.open(method.hold, attempt);
      stream.send({ session: session.id, keepPaused: true, ports: ports.map(({ remote }) => remote) });
      stream.link.end();
      for await (const { foreignPorts } of stream) {
        attempt.heard();
        if (state === "down") options.onReconnect?.();
        state = "up";
        for (const port of ports) if (foreignPorts.includes(port.remote)) options.onForeignPort?.(port);
        onFirstHeld();
      }
    } catch (error) {
      if (!hasReason(error, "session-paused", "session-failed")) throw error;
      stoppage = error;
    }
    throw new NetclodeError("unavailable", "The stream ended.");
  };
  const onBreak = (error: NetclodeError): void => {
    if (state === "starting") throw stoppage ?? error;
    state = "down";
    options.onDisconnect?.(stoppage ?? error);
  };
  return new ReconnectLoop().run(connect, onBreak, signal);
}

async function carry(
  rpc: Rpc,
  session: Session,
  socket: Socket,
  port: number,
  onForeign: () => void,
  stopped: AbortSignal,
): Promise<void> {
  const call = new AbortController();
  const { signal } = call;
  const stopListening = onAbort(stopped, () => {
    call.abort();
    reset(socket);
  });
  socket.on("error", () => call.abort());
  const dial = async (): Promise<ClientStream<typeof method.dial>> => {
    const stream = await rpc.open(method.dial, { isBulk: true, signal });
    stream.send({ session: session.id, keepPaused: true, port });
    if ((await stream.first()).foreign) onForeign();
    return stream;
  };
  try {
    // Nothing has been read from the socket yet, so a try that meets a restart can be repeated.
    const stream = await retrying(dial, signal);
    // Whatever fails the sending also ends the call.
    sendAll(socket, stream).catch(() => {});
    await receiveAll(stream, socket);
    socket.end();
    await stream.next();
    socket.destroySoon();
  } catch (error) {
    reset(socket);
    throw error;
  } finally {
    stopListening();
    call.abort();
  }
}
