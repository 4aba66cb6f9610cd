// A client's HTTP/2 connection, shared by Connect's unary transport and by links.
//
// It stands in for connect-node's session manager, which cannot widen the connection's window and waits for
// each handshake before it sends the first request.

import {
  type ClientHttp2Session,
  type ClientHttp2Stream,
  type ClientSessionRequestOptions,
  connect,
  type OutgoingHttpHeaders,
} from "node:http2";
import { connect as connectTcp, isIP, type Socket } from "node:net";
import type { Duplex } from "node:stream";
import { type ConnectionOptions, connect as connectTls } from "node:tls";
import type { DescMethod } from "@bufbuild/protobuf";
import type { Transport } from "@connectrpc/connect";
import { createConnectTransport } from "@connectrpc/connect-node";
import { HEARTBEAT_INTERVAL_MS } from "../limits.js";
import type { Link } from "../wire/link.js";
import { methodPath } from "../wire/stream.js";
import { Http2Link, STREAM_HEADERS } from "./http2-link.js";
import { CONNECTION_WINDOW_BYTES, HTTP2_OPTIONS, tendConnection } from "./http2-settings.js";
import { readAhead } from "./read-ahead.js";

/** Nothing pings an idle connection, so after this long it is no longer trusted to be alive. */
const MAX_IDLE_MS = 6 * HEARTBEAT_INTERVAL_MS;

interface Dialled {
  session: ClientHttp2Session;
  socket: Socket;
  tend(stream: ClientHttp2Stream): void;
  streams: number;
  idleTimer?: NodeJS.Timeout;
}

export class Http2Connection {
  readonly authority: string;
  readonly transport: Transport;
  /** Whether the peer has ever answered in HTTP/2. */
  hasSpoken = false;
  private readonly basePath: string;
  private current: Dialled | undefined;
  private readonly sessions = new Set<ClientHttp2Session>();

  /** With `options.path`, it dials that Unix socket instead of the URL's host. */
  constructor(
    baseUrl: string,
    readMaxBytes: number,
    private readonly options: ConnectionOptions = {},
  ) {
    const url = new URL(baseUrl);
    this.authority = url.origin;
    this.basePath = url.pathname.replace(/\/$/, "");
    this.transport = createConnectTransport({
      baseUrl,
      httpVersion: "2",
      sessionManager: {
        authority: this.authority,
        request: async (...request) => this.request(...request),
        notifyResponseByteRead: () => {},
      },
      acceptCompression: [],
      readMaxBytes,
    });
  }

  openLink(method: DescMethod, headers: OutgoingHttpHeaders = {}): Link {
    return Http2Link.client(
      this.request("POST", this.basePath + methodPath(method), { ...STREAM_HEADERS, ...headers }),
    );
  }

  /** Makes the next call dial afresh. Calls under way keep their connection. */
  retire(): void {
    const retired = this.current;
    this.current = undefined;
    if (retired?.streams === 0) retired.session.destroy();
  }

  /** Breaks every call under way. */
  close(): void {
    this.current = undefined;
    for (const session of this.sessions) session.destroy();
  }

  private request(
    method: string,
    path: string,
    headers: OutgoingHttpHeaders,
    options?: ClientSessionRequestOptions,
  ): ClientHttp2Stream {
    if (!this.current || this.current.session.closed || this.current.session.destroyed) this.current = this.dial();
    const dialled = this.current;
    const { session, socket } = dialled;
    const stream = session.request({ ...headers, ":method": method, ":path": path }, options);
    dialled.tend(stream);
    dialled.streams++;
    clearTimeout(dialled.idleTimer);
    socket.ref();
    stream.once("close", () => {
      // A session would wait for its last write, which on a dead link never ends.
      if (session.destroyed) socket.destroy();
      if (--dialled.streams > 0 || session.destroyed) return;
      socket.unref();
      dialled.idleTimer = setTimeout(() => session.destroy(), dialled === this.current ? MAX_IDLE_MS : 0).unref();
    });
    return stream;
  }

  private dial(): Dialled {
    const socket = this.openSocket();
    // The peer may send a window's worth of data, and the frames around it.
    const createConnection = (): Duplex => readAhead(socket, 2 * CONNECTION_WINDOW_BYTES);
    const session = connect(this.authority, { ...HTTP2_OPTIONS, createConnection });
    const dialled: Dialled = { session, socket, tend: tendConnection(session), streams: 0 };
    this.sessions.add(session);
    // Each stream reports the error to its own caller.
    session.on("error", () => {});
    session.once("remoteSettings", () => {
      this.hasSpoken = true;
    });
    session.once("close", () => {
      clearTimeout(dialled.idleTimer);
      this.sessions.delete(session);
    });
    return dialled;
  }

  private openSocket(): Socket {
    const { protocol, hostname, port } = new URL(this.authority);
    const { path } = this.options;
    const host = hostname.replace(/^\[|\]$/g, "");
    if (protocol === "http:") return path ? connectTcp(path) : connectTcp(Number(port || 80), host);
    const servername = isIP(host) ? undefined : host;
    return connectTls({ host, port: Number(port || 443), servername, ALPNProtocols: ["h2"], ...this.options });
  }
}
