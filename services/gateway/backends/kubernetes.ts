// Runs one replica of the gateway in a cluster. It watches the ConfigMaps that hold rules and sealed secrets, and the
// only Secret that it may read is its own key.
import { once } from "node:events";
import type { Socket } from "node:net";
import { createServer, type Server, type TLSSocket } from "node:tls";
import * as v from "valibot";
import { messageOf, NetclodeError } from "#lib/base/errors.js";
import { parseDurationMs } from "#lib/base/units.js";
import { abortable, sleep } from "#lib/base/waiting.js";
import { Api } from "#lib/cluster/api.js";
import { readSecret } from "#lib/cluster/objects.js";
import { RecordObjects } from "#lib/cluster/record-objects.js";
import { GatewayKey } from "#lib/gateway/gateway-key.js";
import { GATEWAY_KEY_SECRET, GATEWAY_PORTS, MAX_CONNECTIONS_PER_SESSION } from "#lib/gateway/names.js";
import { POLICY_RECORDS, SECRET_RECORDS, secretId, VISIT_RECORDS } from "#lib/gateway/records.js";
import type { Logger } from "#lib/host/logger.js";
import { parsedWith, readSettings } from "#lib/host/settings.js";
import { TCP_KEEPALIVE_MS } from "#lib/rpc/node/http2-settings.js";
import { pskServerOptionsFor } from "#lib/rpc/node/psk.js";
import { DEAD_CONNECTION_MS } from "#proto/limits.js";
import { type Change, serveControl } from "../control.js";
import { Gateway } from "../gateway.js";
import { serveStatus } from "../status.js";
import { Upstream } from "../upstream/upstream.js";
import type { Store } from "./store.js";

/** For all sessions together. It fits the memory limit in deploy/k8s. */
const MAX_CONNECTIONS = 8192;
/** The rest is for the connections that are being told of the session's limit. */
const MAX_CONNECTIONS_PER_ADDRESS = MAX_CONNECTIONS_PER_SESSION + 256;
/** Less than the control plane waits, so that it can tell a replica that is cut off from one that has gone. */
const REFRESH_MS = 3_000;
const KEY_RETRY_MS = 500;

/** Returns the exit code. */
export async function runGateway(env: NodeJS.ProcessEnv, log: Logger): Promise<number> {
  // A container's first process ignores a signal that it does not handle, and the pod's grace period is long.
  const exitAtOnce = (): never => process.exit(0);
  process.on("SIGTERM", exitAtOnce);
  const settings = readSettings(env, {
    NETCLODE_SANDBOX_NAMESPACE: v.optional(v.string(), "netclode-sandboxes"),
    NETCLODE_GATEWAY_DRAIN: v.optional(parsedWith(parseDurationMs), "10m"),
  });
  const upstream = new Upstream(env, "kubernetes");
  const api = new Api(settings.NETCLODE_SANDBOX_NAMESPACE, undefined);
  const key = await waitForKey(api, log);
  const [policies, secrets, logs] = await Promise.all([
    RecordObjects.open(api, POLICY_RECORDS, log),
    RecordObjects.open(api, SECRET_RECORDS, log),
    RecordObjects.open(api, VISIT_RECORDS, log),
  ]);
  const store: Store = {
    key,
    policy: (id) => policies.get(id),
    secret: (id) => secrets.get(id),
    async changeLog(id, change) {
      await logs.update(id, change);
    },
  };
  const gateway = await Gateway.open(store, upstream, log);
  policies.watch(() => gateway.applyChanges());
  secrets.watch(() => gateway.applyChanges());

  // The watches would bring each change too, but only a moment after the user has been told that it is made.
  const fetchChange = async ({ session, secret }: Change): Promise<void> => {
    const policy = session ? await policies.fetch(session) : undefined;
    const ids = policy?.secrets.map(({ name }) => secretId(policy.owner, name)) ?? [];
    await Promise.all(secret ? [secrets.fetch(secret)] : ids.map((id) => secrets.find(id)));
  };
  const refresh = (change: Change): Promise<void> =>
    abortable(fetchChange(change), AbortSignal.timeout(REFRESH_MS)).catch((error: unknown) => {
      throw new NetclodeError("failed", `it cannot read from Kubernetes: ${messageOf(error)}`);
    });
  await serveControl(gateway, key, { port: GATEWAY_PORTS.control }, refresh, log);
  const server = await listenForSessions(gateway, key);
  await serveStatus(gateway, () => server.listening);
  log.info("gateway listening");

  const terminated = once(process, "SIGTERM");
  process.off("SIGTERM", exitAtOnce);
  await terminated;
  log.info({ connections: gateway.connectionCount }, "gateway draining");
  server.close();
  await gateway.drain(settings.NETCLODE_GATEWAY_DRAIN);
  log.info({ connections: gateway.connectionCount }, "gateway stopped");
  await gateway.close();
  return 0;
}

/** The control plane makes the key when it first starts, which may be after the gateway does. */
async function waitForKey(api: Api, log: Logger): Promise<GatewayKey> {
  for (let attempt = 0; ; attempt++) {
    const secret = await api.get("secrets", GATEWAY_KEY_SECRET);
    if (secret) return new GatewayKey(readSecret(secret, "key"), `The Secret ${GATEWAY_KEY_SECRET}`);
    if (attempt === 0) log.info("waiting for the control plane to make the gateway's key");
    await sleep(KEY_RETRY_MS);
  }
}

/** An agent dials with its session's id, and a key that is derived from that. */
async function listenForSessions(gateway: Gateway, key: GatewayKey): Promise<Server> {
  const claimedIds = new WeakMap<TLSSocket, string>();
  const keyOf = (socket: TLSSocket, id: string): Buffer => {
    claimedIds.set(socket, id);
    return key.forSession(id);
  };
  const server = createServer(
    {
      ...pskServerOptionsFor(keyOf),
      handshakeTimeout: DEAD_CONNECTION_MS,
      allowHalfOpen: true,
      noDelay: true,
      keepAlive: true,
      keepAliveInitialDelay: TCP_KEEPALIVE_MS,
    },
    (socket) => gateway.accept(claimedIds.get(socket) ?? "", socket),
  );
  server.on("tlsClientError", (_error, socket) => socket.destroy());
  server.maxConnections = MAX_CONNECTIONS;
  limitEachAddress(server);
  await once(server.listen(GATEWAY_PORTS.sessions), "listening");
  return server;
}

/** A socket counts against its session only after the handshake, which a sandbox need never finish. */
function limitEachAddress(server: Server): void {
  const counts = new Map<string | undefined, number>();
  server.on("connection", (socket: Socket) => {
    const address = socket.remoteAddress;
    const count = (counts.get(address) ?? 0) + 1;
    counts.set(address, count);
    socket.once("close", () => {
      const left = (counts.get(address) ?? 1) - 1;
      if (left > 0) counts.set(address, left);
      else counts.delete(address);
    });
    if (count > MAX_CONNECTIONS_PER_ADDRESS) socket.destroy();
  });
}
