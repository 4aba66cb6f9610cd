// PortService: connections to the sandbox's own ports.
import { once } from "node:events";
import { connect, type Socket } from "node:net";
import { hasCode, messageOf, NetclodeError } from "../../proto/errors.js";
import { HEARTBEAT_INTERVAL_MS, MAX_PORT } from "../../proto/limits.js";
import { PortService } from "../../proto/netclode/v1/port_pb.js";
import { receiveAll, reset, sendAll } from "../../proto/node/tunnel.js";
import { abortable, sleep } from "../../proto/waiting.js";
import type { ServerStream } from "../../proto/wire/stream.js";
import type { AgentRouter } from "./server.js";

const { method } = PortService;

export function addPortService(router: AgentRouter): void {
  router.stream(method.dial, dial);
  router.stream(method.hold, async (stream) => {
    for (;;) {
      await stream.write({});
      await sleep(HEARTBEAT_INTERVAL_MS, stream.signal);
    }
  });
}

async function dial(stream: ServerStream<typeof method.dial>): Promise<void> {
  const first = await stream.first();
  const { port } = first;
  if (port < 1 || port > MAX_PORT) throw new NetclodeError("invalid", `A port is a number from 1 to ${MAX_PORT}.`);
  const socket = await connectToLoopback(port, stream.signal);
  try {
    stream.send({});
    const broken = once(socket, "error").then(([error]) => Promise.reject(error));
    const both = Promise.all([sendAll(socket, stream), receiveAll(stream, socket, first).then(() => socket.end())]);
    await abortable(Promise.race([both, broken]), stream.signal);
  } catch (error) {
    reset(socket);
    if (error instanceof NetclodeError) throw error;
    throw new NetclodeError("failed", `The connection to port ${port} broke: ${messageOf(error)}.`);
  }
}

/** A dev server that listens on "localhost" may have taken either address. */
async function connectToLoopback(port: number, signal: AbortSignal): Promise<Socket> {
  const failures: unknown[] = [];
  for (const host of ["127.0.0.1", "::1"]) {
    const socket = connect({ host, port, allowHalfOpen: true, noDelay: true }).on("error", () => {});
    try {
      await once(socket, "connect", { signal });
      return socket;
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
