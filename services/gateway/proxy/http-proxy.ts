// Speaks the HTTP proxy protocol to sessions: CONNECT, plain requests, and the requests inside TLS to a secret's host.
import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { Socket } from "node:net";
import { TLSSocket } from "node:tls";
import { hasReason, NetclodeError } from "#lib/base/errors.js";
import { REFUSED_HEADER } from "#lib/gateway/names.js";
import { joinSockets } from "#lib/host/join-sockets.js";
import { formatTarget, HTTP_PORT, type Target } from "#lib/network/target.js";
import type { Authority } from "../authority.js";
import type { Connection } from "../sessions/connection.js";
import { type Destination, readConnectTarget, readDestination, requireSameHost } from "./destination.js";
import { refuseConnection, respondWithError } from "./error-response.js";
import { type Checked, forwardRequest, hasBody, MAX_HEADER_BYTES } from "./forward.js";
import type { Header } from "./headers.js";
import { forwardUpgrade, headWithoutUpgrade } from "./upgrade.js";

const ESTABLISHED = "HTTP/1.1 200 Connection established\r\n\r\n";
/** The first byte of every TLS connection. */
const TLS_HANDSHAKE = 0x16;

const MAX_HEADERS = 500;
/** About what a header takes in memory besides its text. */
const BYTES_PER_HEADER = 64;

/** Tells the client of an error, with these headers added. */
type Answer = (error: unknown, headers: Header[]) => void;

export class HttpProxy {
  /** It never listens, but is handed its sockets. It has no time-outs, since a model may think for many minutes. */
  private readonly server = createServer({
    maxHeaderSize: MAX_HEADER_BYTES,
    requireHostHeader: false,
    requestTimeout: 0,
    keepAliveTimeout: 0,
  });
  /** By the socket that the server reads: the client's own, or the TLS socket around it. */
  private readonly connections = new WeakMap<Socket, Connection>();

  constructor(private readonly authority: Authority) {
    // Node silently drops the headers past this count, so a request that reaches it is refused.
    this.server.maxHeadersCount = MAX_HEADERS + 1;
    this.server.on("request", (request, response) => this.onRequest(request, response));
    this.server.on("connect", (request, _socket, head) => this.onHandover(request, head, "connect"));
    this.server.on("upgrade", (request, _socket, head) => this.onHandover(request, head, "upgrade"));
  }

  serve(connection: Connection, socket: Socket = connection.client): void {
    this.connections.set(socket, connection);
    this.server.emit("connection", socket);
  }

  private onRequest(request: IncomingMessage, response: ServerResponse): void {
    const answer: Answer = (error, headers) => respondWithError(response, error, headers);
    this.handle(request, answer, async (connection, attempt) => {
      const checked = await check(request, connection, attempt);
      await forwardRequest(request, response, checked);
    });
  }

  /** After a CONNECT or an upgrade, the server no longer reads the socket. `head` is what it has read too far. */
  private onHandover(request: IncomingMessage, head: Buffer, kind: "connect" | "upgrade"): void {
    const { socket } = request;
    if (head.length > 0) socket.unshift(head);
    const answer: Answer = (error, headers) => refuseConnection(socket, error, headers);
    this.handle(request, answer, async (connection, attempt) => {
      if (kind === "upgrade" && hasBody(request)) {
        // Only the server can tell where the body ends, so it reads this again as an ordinary request.
        socket.unshift(headWithoutUpgrade(request));
        this.serve(connection, socket.resume());
        return;
      }
      if (kind === "upgrade") return forwardUpgrade(request, socket, await check(request, connection, attempt));
      if (connection.carries !== "requests") throw new NetclodeError("invalid", "This is a tunnel already.");
      attempt.target = readConnectTarget(request);
      return this.openTunnel(connection, attempt.target);
    });
  }

  /** Runs `work` in its turn, and answers if it fails. */
  private handle(
    request: IncomingMessage,
    answer: Answer,
    work: (connection: Connection, attempt: Attempt) => Promise<void>,
  ): void {
    const connection = this.connections.get(request.socket);
    const { url = "", rawHeaders } = request;
    const headerCount = rawHeaders.length / 2;
    const headBytes = url.length + rawHeaders.join("").length + headerCount * BYTES_PER_HEADER;
    connection?.inTurn(headBytes, async () => {
      const { session } = connection;
      const attempt: Attempt = {};
      try {
        if (headerCount > MAX_HEADERS) throw new NetclodeError("invalid", `A request may have ${MAX_HEADERS} headers.`);
        await work(connection, attempt);
      } catch (error) {
        if (connection.signal.aborted) return;
        if (hasReason(error, "unavailable", "timeout")) session.counts.failed++;
        const { target } = attempt;
        const isNews = target && hasReason(error, "forbidden") && !session.denies(target);
        answer(error, isNews ? [[REFUSED_HEADER, formatTarget(target)]] : []);
      }
    });
  }

  private async openTunnel(connection: Connection, target: Target): Promise<void> {
    const { client, session } = connection;
    const route = await connection.admit(target);
    if (target.port === HTTP_PORT || session.swapsFor(target).length === 0) {
      const host = await connection.dialTunnel(route);
      client.write(ESTABLISHED);
      connection.carries = "tunnel";
      joinSockets(client, host);
      return;
    }
    const secureContext = await this.authority.contextFor(target.host);
    client.write(ESTABLISHED);
    // Node's fetch sends plain HTTP through a tunnel too. That passes unread, so it gets no secret.
    if ((await peekByte(client, connection.signal)) !== TLS_HANDSHAKE) {
      connection.carries = "tunnel";
      joinSockets(client, await connection.dialTunnel(route));
      return;
    }
    connection.carries = "decrypted";
    const decrypted = new TLSSocket(client, { isServer: true, secureContext, ALPNProtocols: ["http/1.1"] });
    connection.track(decrypted);
    this.serve(connection, decrypted);
  }
}

/** What one request has asked for, once that is known. */
interface Attempt {
  target?: Target;
}

async function check(request: IncomingMessage, connection: Connection, attempt: Attempt): Promise<Checked> {
  const tunnel = connection.carries === "decrypted" ? connection.route : undefined;
  const destination: Destination = readDestination(request, tunnel);
  try {
    requireSameHost(request, destination);
  } catch (error) {
    connection.session.note(destination.target, false);
    throw error;
  }
  attempt.target = destination.target;
  return { ...destination, connection, route: tunnel ?? (await connection.admit(destination.target)) };
}

/** The socket's next byte, which stays unread. Undefined if the socket has ended. */
async function peekByte(socket: Socket, signal: AbortSignal): Promise<number | undefined> {
  if (socket.readableLength === 0 && !socket.readableEnded) await once(socket, "readable", { signal });
  const chunk: Buffer | null = socket.read();
  if (chunk) socket.unshift(chunk);
  return chunk?.[0];
}
