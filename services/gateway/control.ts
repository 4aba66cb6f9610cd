// GatewayService: what the control plane asks of the gateway.
import { once } from "node:events";
import { CONTROL_IDENTITY, type GatewayKey } from "#lib/gateway/gateway-key.js";
import type { Logger } from "#lib/host/logger.js";
import { type ListenOptions, servePsk } from "#lib/rpc/node/psk-server.js";
import { Router } from "#lib/rpc/node/router.js";
import { GatewayService, type RefreshRequest } from "#proto/netclode/v1/gateway_pb.js";
import type { Gateway } from "./gateway.js";

const { method } = GatewayService;

export type Change = Pick<RefreshRequest, "session" | "secret">;

/** `refresh` must have applied the change when it resolves. */
export function serveControl(
  gateway: Gateway,
  key: GatewayKey,
  listen: ListenOptions["listen"],
  refresh: (change: Change) => Promise<void>,
  log: Logger,
): Promise<void> {
  // It checks no caller: only the control plane has the key to connect.
  const router = new Router<{ signal: AbortSignal }>(({ signal }, run) => run({ signal }));
  router.unary(method.refresh, async (change) => {
    await refresh(change);
    await gateway.storeLog(change.session);
    return { certificate: gateway.authority.certificate };
  });
  router.stream(method.follow, async (_stream, { signal }) => {
    await once(signal, "abort");
  });
  return servePsk(router.httpHandler(), { sessionId: CONTROL_IDENTITY, key: key.forControl(), listen }, log);
}
