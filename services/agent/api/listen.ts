// Serves the agent's router over HTTP/2, to whoever holds the session's key.
import { once } from "node:events";
import { createSecureServer } from "node:http2";
import type { Logger } from "#lib/host/logger.js";
import { HTTP2_OPTIONS, superviseConnection, TCP_KEEPALIVE_MS } from "#lib/rpc/node/http2-settings.js";
import { pskServerOptions } from "#lib/rpc/node/psk.js";
import { methodPath } from "#lib/rpc/stream.js";
import { DEAD_CONNECTION_MS } from "#proto/limits.js";
import { AgentService } from "#proto/netclode/v1/agent_pb.js";
import type { AgentRouter } from "./router.js";

/** Each replica of the control plane needs one, and the leader another for events. */
const MAX_CONNECTIONS = 256;
const EVENTS_PATH = methodPath(AgentService.method.watchEvents);

export interface ListenOptions {
  sessionId: string;
  key: Buffer;
  listen: { port: number } | { fd: number };
}

export async function listen(router: AgentRouter, options: ListenOptions, log: Logger): Promise<void> {
  const server = createSecureServer(
    {
      ...HTTP2_OPTIONS,
      ...pskServerOptions(options.sessionId, options.key),
      handshakeTimeout: DEAD_CONNECTION_MS,
      keepAlive: true,
      keepAliveInitialDelay: TCP_KEEPALIVE_MS,
    },
    router.httpHandler(),
  );
  server.maxConnections = MAX_CONNECTIONS;
  server.on("session", (session) => {
    const pingDuring = superviseConnection(session);
    session.on("stream", (stream, headers) => {
      // The event stream is always open, so pinging for it would keep an idle agent awake. TCP's keepalive covers it.
      if (headers[":path"] !== EVENTS_PATH) pingDuring(stream);
    });
  });
  await once(server.listen(options.listen), "listening");
  server.on("error", (err) => log.error({ err }, "cannot accept a connection"));
}
