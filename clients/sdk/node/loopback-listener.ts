// Listens on one port of both loopback addresses, since "localhost" may mean either.
import { once } from "node:events";
import { type AddressInfo, createServer, type Server, type Socket } from "node:net";
import { hasCode, messageOf, NetclodeError } from "#lib/base/errors.js";

/** The limit for each of the two addresses. */
const MAX_CONNECTIONS = 1000;
const FREE_PORT_TRIES = 20;

export interface Listener {
  port: number;
  close(): void;
}

export interface ListenOptions {
  /** Zero picks a free port. */
  port: number;
  /** True if the user did not choose the port, so that another will do. */
  mayMove: boolean;
  /** The ports to avoid, unless the user chose one of them. */
  reserved: ReadonlySet<number>;
  onConnection(socket: Socket): void;
  /** Called when a connection is turned away. */
  onRefused(error: NetclodeError): void;
}

export async function listenOnLoopback(options: ListenOptions): Promise<Listener> {
  const { port, mayMove, reserved } = options;
  const isChosen = port !== 0 && !mayMove;
  const isAllowed = (candidate: number): boolean => isChosen || !reserved.has(candidate);
  for (let tries = 0; ; tries++) {
    try {
      const wanted = tries === 0 && isAllowed(port) ? port : 0;
      const listener = await listenOnBoth(wanted, options);
      if (isAllowed(listener.port)) return listener;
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
  const ipv4 = await listen("127.0.0.1", wanted);
  const { port } = ipv4.address() as AddressInfo;
  const ipv6 = await listen("::1", port).catch((error: unknown) => {
    // Another program there would get what a browser sends to "localhost". Any other failure means no IPv6.
    if (!hasCode(error, "EADDRINUSE")) return undefined;
    ipv4.close();
    throw error;
  });
  const close = (): void => {
    ipv4.close();
    ipv6?.close();
  };
  return { port, close };
}
