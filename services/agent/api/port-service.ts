// PortService: connections to the sandbox's own ports.
import { once } from "node:events";
import { messageOf, NetclodeError } from "#lib/base/errors.js";
import { abortable, sleep } from "#lib/base/waiting.js";
import { receiveAll, resetSocket, sendAll } from "#lib/rpc/node/tunnel.js";
import type { ServerStream } from "#lib/rpc/stream.js";
import { HEARTBEAT_INTERVAL_MS, MAX_PORT } from "#proto/limits.js";
import { PortService } from "#proto/netclode/v1/port_pb.js";
import { connectToLoopback, routesTo } from "../ports/loopback.js";
import type { PortOwners } from "../ports/port-owners.js";
import type { AgentRouter } from "./router.js";

const { method } = PortService;
const MAX_CHECKED_PORTS = 256;

/** `owners` is given where the session shares its host's ports. */
export function addPortService(router: AgentRouter, owners: PortOwners | undefined): void {
  router.stream(method.dial, (stream) => dial(stream, owners));
  router.stream(method.hold, (stream) => hold(stream, owners));
}

/** Says which of the ports a program outside the session listens on, and then sends heartbeats until the call ends. */
async function hold(stream: ServerStream<typeof method.hold>, owners: PortOwners | undefined): Promise<void> {
  const { ports } = await stream.first();
  const foreignPorts: number[] = [];
  for (const port of ports.slice(0, MAX_CHECKED_PORTS)) {
    const [route] = await routesTo(port, owners);
    if (route?.isForeign) foreignPorts.push(port);
  }
  await stream.write({ foreignPorts });
  while (true) {
    await sleep(HEARTBEAT_INTERVAL_MS, stream.signal);
    await stream.write({});
  }
}

async function dial(stream: ServerStream<typeof method.dial>, owners: PortOwners | undefined): Promise<void> {
  const first = await stream.first();
  const { port } = first;
  if (port < 1 || port > MAX_PORT) throw new NetclodeError("invalid", `A port is a number from 1 to ${MAX_PORT}.`);
  const { socket, isForeign } = await connectToLoopback(port, await routesTo(port, owners), stream.signal);
  try {
    stream.send({ foreign: isForeign });
    const broken = once(socket, "error").then(([error]) => Promise.reject(error));
    const sent = sendAll(socket, stream);
    const received = receiveAll(stream, socket, first).then(() => socket.end());
    await abortable(Promise.race([Promise.all([sent, received]), broken]), stream.signal);
  } catch (error) {
    resetSocket(socket);
    if (error instanceof NetclodeError) throw error;
    throw new NetclodeError("failed", `The connection to port ${port} broke: ${messageOf(error)}.`);
  }
}
