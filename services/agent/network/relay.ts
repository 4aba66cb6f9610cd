// The proxy port of a fenced sandbox. It passes each connection on to the gateway, which makes every decision.
import { once } from "node:events";
import { createServer, type Socket } from "node:net";
import { connect as connectTls } from "node:tls";
import { messageOf } from "#lib/base/errors.js";
import { backoffMs, sleep } from "#lib/base/waiting.js";
import { MAX_CONNECTIONS_PER_SESSION, PROXY_PORT, REFUSED_HEADER } from "#lib/gateway/names.js";
import { DownloadSockets } from "#lib/host/download-sockets.js";
import { joinSockets } from "#lib/host/join-sockets.js";
import type { Logger } from "#lib/host/logger.js";
import { readTarget, type Target } from "#lib/network/target.js";
import { TCP_KEEPALIVE_MS } from "#lib/rpc/node/http2-settings.js";
import { pskClientOptions } from "#lib/rpc/node/psk.js";
import { KIB } from "#proto/limits.js";

/** A gateway that is starting again is waited for, so that the program sees a delay and no error. */
const KEEP_TRYING_MS = 10_000;
const DIAL_TIMEOUT_MS = 5_000;
/** Above the gateway's limit, so that a program is told of that. */
const MAX_CONNECTIONS = 2 * MAX_CONNECTIONS_PER_SESSION;
/** A refusal is short, and the gateway writes it in one piece. */
const MAX_REFUSAL_BYTES = 4 * KIB;
const REFUSAL = new RegExp(`^HTTP/1.1 403 netclode: .*?\r\n${REFUSED_HEADER}: (\\S+)\r\n`, "gms");

export type GatewayAddress = { path: string } | { host: string; port: number; sessionId: string; key: Buffer };

export class Relay {
  private readonly downloads = new DownloadSockets();

  constructor(
    /** Changing it changes where later connections go. */
    public gateway: GatewayAddress,
    private readonly onRefusal: (target: Target) => void,
    private readonly log: Logger,
  ) {}

  async listen(): Promise<void> {
    const server = createServer({ allowHalfOpen: true, noDelay: true }, (client) => void this.serve(client));
    server.maxConnections = MAX_CONNECTIONS;
    await once(server.listen({ host: "127.0.0.1", port: PROXY_PORT, backlog: MAX_CONNECTIONS }), "listening");
    server.on("error", (err) => this.log.error({ err }, "cannot accept a connection to the proxy"));
  }

  private async serve(client: Socket): Promise<void> {
    client.on("error", () => {});
    const deadline = Date.now() + KEEP_TRYING_MS;
    for (let failures = 0; !client.destroyed; failures++) {
      try {
        await this.joinToGateway(client);
        return;
      } catch (error) {
        if (Date.now() > deadline) return refuse(client, error);
      }
      await sleep(backoffMs(failures, 50, 1_000));
    }
  }

  private async joinToGateway(client: Socket): Promise<void> {
    const address = this.gateway;
    const onData = (chunk: Buffer): void => this.noticeRefusals(chunk);
    const options = { allowHalfOpen: true };
    const isLocal = "path" in address;
    const socket = isLocal
      ? this.downloads.connectFor(client, { ...options, path: address.path }, onData)
      : connectTls({
          ...options,
          host: address.host,
          port: address.port,
          ...pskClientOptions(address.sessionId, address.key),
        });
    socket.on("error", () => {});
    try {
      await once(socket, isLocal ? "connect" : "secureConnect", { signal: AbortSignal.timeout(DIAL_TIMEOUT_MS) });
    } catch (error) {
      socket.destroy();
      throw error;
    }
    socket.setNoDelay().setKeepAlive(true, TCP_KEEPALIVE_MS);
    joinSockets(client, socket);
    if (!isLocal) socket.on("data", onData);
  }

  private noticeRefusals(chunk: Buffer): void {
    if (chunk.length > MAX_REFUSAL_BYTES || !chunk.includes(REFUSED_HEADER)) return;
    for (const [, text = ""] of chunk.toString("latin1").matchAll(REFUSAL)) {
      const target = readTarget(text);
      if (target) this.onRefusal(target);
    }
  }
}

function refuse(client: Socket, error: unknown): void {
  const phrase = `netclode: The gateway does not answer (${messageOf(error).replace(/[^ -~]+/g, " ")}).`;
  client.resume().end(`HTTP/1.1 502 ${phrase}\r\nconnection: close\r\n\r\n${phrase}\n`);
}
