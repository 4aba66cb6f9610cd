// Listens on one port of both loopback addresses, since "localhost" may mean either.
import { once } from "node:events";
import { type AddressInfo, createServer, type Server, type Socket } from "node:net";
import { hasCode, messageOf, NetclodeError } from "../../../lib/base/errors.js";

/** For each address. */
const MAX_CONNECTIONS = 1000;
const FREE_PORT_TRIES = 20;

export interface Listener {
  port: number;
  close(): void;
}

export interface ListenOptions {
  /** Zero picks a free port. */
  port: number;
  /** The user did not choose the port, so another will do. */
  mayMove: boolean;
  /** Never taken for a port that the user did not choose. */
  reserved: ReadonlySet<number>;
  onConnection(socket: Socket): void;
  /** A connection was turned away. */
  onRefused(error: NetclodeError): void;
}

export async function listenOnLoopback(options: ListenOptions): Promise<Listener> {
  const { port, mayMove, reserved } = options;
  const isChosen = port !== 0 && !mayMove;
  for (let tries = 0; ; tries++) {
    try {
      const listener = await listenOnBoth(tries === 0 && (isChosen || !reserved.has(port)) ? port : 0, options);
      if (isChosen || !reserved.has(listener.port)) return listener;
      listener.close();
    } catch (error) {
      if (!isChosen && tries < FREE_PORT_TRIES && hasCode(error, "EADDRINUSE", "EACCES")) continue;
      const advice = "Choose another, or leave it out to get a free one.";
      if (hasCode(error, "EADDRINUSE"))
        throw new NetclodeError("already-exists", `Local port ${port} is in use. ${advice}`);
      throw new NetclodeError("failed", `Cannot listen on local port ${port}: ${messageOf(error)}. ${advice}`);
    }
  }
}

async function listenOnBoth(wanted: number, { onConnection, onRefused }: ListenOptions): Promise<Listener> {
  const listen = async (host: string, port: number): Promise<Server> => {
    const server = createServer({ allowHalfOpen: true, noDelay: true }, onConnection);
    server.maxConnections = MAX_CONNECTIONS;
    await once(server.listen(port, host), "listening");
    const name = `Local port ${(server.address() as AddressInfo).port}`;
    const tooMany = `${name} has ${MAX_CONNECTIONS} open connections, which is the limit. More are refused until some close.`;
    server.on("drop", () => onRefused(new NetclodeError("limit", tooMany)));
    server.on("error", (error) =>
      onRefused(new NetclodeError("failed", `${name} cannot take a connection: ${messageOf(error)}.`)),
    );
    return server;
  };
  const four = await listen("127.0.0.1", wanted);
  const { port } = four.address() as AddressInfo;
  const six = await listen("::1", port).catch((error: unknown) => {
    // Another program there would get what a browser sends to "localhost". Any other failure means no IPv6.
    if (!hasCode(error, "EADDRINUSE")) return undefined;
    four.close();
    throw error;
  });
  const close = (): void => {
    four.close();
    six?.close();
  };
  return { port, close };
}
