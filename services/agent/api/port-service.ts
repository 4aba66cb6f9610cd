// PortService: connections to the sandbox's own ports.
import { once } from "node:events";
import { connect, type Socket } from "node:net";
import { hasCode, messageOf, NetclodeError } from "../../../lib/base/errors.js";
import { abortable, sleep } from "../../../lib/base/waiting.js";
import { receiveAll, reset, sendAll } from "../../../lib/rpc/node/tunnel.js";
import type { ServerStream } from "../../../lib/rpc/stream.js";
import { HEARTBEAT_INTERVAL_MS, MAX_PORT } from "../../../proto/limits.js";
import { PortService } from "../../../proto/netclode/v1/port_pb.js";
import { LOOPBACK_HOSTS, type PortOwners, type Route } from "../ports/port-owners.js";
import type { AgentRouter } from "../server.js";

const { method } = PortService;
const MAX_CHECKED_PORTS = 256;

/** `owners` is given where the session shares its host's ports. */
export function addPortService(router: AgentRouter, owners: PortOwners | undefined): void {
  const routeTo = async (port: number): Promise<Route[]> =>
    owners ? owners.routesTo(port) : LOOPBACK_HOSTS.map((host) => ({ host, isForeign: false }));
  router.stream(method.dial, (stream) => dial(stream, routeTo));
  router.stream(method.hold, async (stream) => {
    const { ports } = await stream.first();
    const foreignPorts: number[] = [];
    for (const port of ports.slice(0, MAX_CHECKED_PORTS)) {
      if ((await routeTo(port))[0]?.isForeign) foreignPorts.push(port);
    }
    await stream.write({ foreignPorts });
    for (;;) {
      await sleep(HEARTBEAT_INTERVAL_MS, stream.signal);
      await stream.write({});
    }
  });
}

async function dial(
  stream: ServerStream<typeof method.dial>,
  routeTo: (port: number) => Promise<Route[]>,
): Promise<void> {
  const first = await stream.first();
  const { port } = first;
  if (port < 1 || port > MAX_PORT) throw new NetclodeError("invalid", `A port is a number from 1 to ${MAX_PORT}.`);
  const { socket, isForeign } = await connectToLoopback(port, await routeTo(port), stream.signal);
  try {
    stream.send({ foreign: isForeign });
    const broken = once(socket, "error").then(([error]) => Promise.reject(error));
    const both = Promise.all([sendAll(socket, stream), receiveAll(stream, socket, first).then(() => socket.end())]);
    await abortable(Promise.race([both, broken]), stream.signal);
  } catch (error) {
    reset(socket);
    if (error instanceof NetclodeError) throw error;
    throw new NetclodeError("failed", `The connection to port ${port} broke: ${messageOf(error)}.`);
  }
}

async function connectToLoopback(
  port: number,
  routes: Route[],
  signal: AbortSignal,
): Promise<{ socket: Socket; isForeign: boolean }> {
  const failures: unknown[] = [];
  for (const { host, isForeign } of routes) {
    const socket = connect({ host, port, allowHalfOpen: true, noDelay: true }).on("error", () => {});
    try {
      await once(socket, "connect", { signal });
      return { socket, isForeign };
    } catch (error) {
      socket.destroy();
      signal.throwIfAborted();
      failures.push(error);
    }
  }
  if (hasCode(failures[0], "ECONNREFUSED"))
    throw new NetclodeError("not-found", `Nothing in the session listens on port ${port} yet.`);
  throw new NetclodeError("failed", `Cannot connect to port ${port}: ${messageOf(failures[0])}.`);
}
