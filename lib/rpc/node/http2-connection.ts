// A client's HTTP/2 connection, shared by unary calls and channels.
//
// It stands in for connect-node's session manager, which cannot widen the connection's window and waits for
// each handshake before it sends the first request.

import { type ClientHttp2Session, type ClientHttp2Stream, connect, type OutgoingHttpHeaders } from "node:http2";
import { connect as connectTcp, isIP, type Socket } from "node:net";
import type { Duplex } from "node:stream";
import { type ConnectionOptions, connect as connectTls } from "node:tls";
import type { DescMessage, DescMethod, DescMethodUnary, MessageInitShape, MessageShape } from "@bufbuild/protobuf";
import { NetclodeError } from "#lib/base/errors.js";
import { HEARTBEAT_INTERVAL_MS } from "#proto/limits.js";
import type { Channel } from "../channel.js";
import { decode, encode, methodPath } from "../stream.js";
import { bearer, type UnaryOptions } from "../unary.js";
import type { Meter, Metered } from "./buffer-meter.js";
import { Http2Channel, STREAM_HEADERS } from "./http2-channel.js";
import {
  areOwnSettings,
  CONNECTION_WINDOW_BYTES,
  HTTP2_OPTIONS,
  superviseConnection,
  TCP_KEEPALIVE_MS,
} from "./http2-settings.js";
import { sendUnary, UNARY_HEADERS } from "./http2-unary.js";
import { outsideParser } from "./outside-parser.js";
import { readAhead } from "./read-ahead.js";
import { type Outlet, PacedStream, WritePacer } from "./write-pacer.js";

/** Nothing pings an idle connection, so after this long it is no longer trusted to be alive. */
const MAX_IDLE_MS = 6 * HEARTBEAT_INTERVAL_MS;

/** One socket with its HTTP/2 session. An `Http2Connection` dials a new one whenever the last has gone. */
interface OpenSession {
  session: ClientHttp2Session;
  socket: Socket;
  /** Set if the session uses its socket directly, and does not read ahead. */
  pacer: WritePacer | undefined;
  trackStream(stream: ClientHttp2Stream): void;
  streams: number;
  idleTimer?: NodeJS.Timeout;
}

/**
 * How a dead peer is noticed during a call. Pings take seconds, but wake both programs all the time. TCP's keepalive
 * takes minutes and misses a program that is frozen, but the kernel does it alone.
 */
export type Liveness = "pings" | "tcp-keepalive";

export interface Http2ConnectionOptions extends ConnectionOptions {
  liveness?: Liveness;
  /** Says that the round trip is short, and that no call sends in bulk. Keys then take a quicker way. */
  isNearAndLight?: boolean;
  /** Gives a socket that leads to the host through a proxy. With it, each call must come after `openTunnel`. */
  tunnel?(): Promise<Socket>;
}

export class Http2Connection implements Metered {
  private readonly authority: string;
  /** Who the peer is. Undefined until it has answered in HTTP/2. */
  peer: "netclode" | "proxy" | undefined;
  private readonly basePath: string;
  private current: OpenSession | undefined;
  private tunnelling: Promise<void> | undefined;
  /** Each open session, with what has been read ahead for it. */
  private readonly sessions = new Map<ClientHttp2Session, Duplex>();
  onTraffic: (() => void) | undefined;

  /** With `options.path`, it dials that Unix socket instead of the URL's host. */
  constructor(
    baseUrl: string,
    private readonly readMaxBytes: number,
    private readonly options: Http2ConnectionOptions = {},
  ) {
    const url = new URL(baseUrl);
    this.authority = url.origin;
    this.basePath = url.pathname.replace(/\/$/, "");
  }

  /** The bytes that have been read ahead, and that no session has parsed yet. */
  get heldBytes(): number {
    return [...this.sessions.values()].reduce((sum, { readableLength }) => sum + readableLength, 0);
  }

  async call<In extends DescMessage, Out extends DescMessage>(
    method: DescMethodUnary<In, Out>,
    request: MessageInitShape<In>,
    { signal, token, onHeaders, meter }: UnaryOptions & { meter?: Meter | undefined } = {},
  ): Promise<MessageShape<Out>> {
    const bytes = encode(method.input, request);
    const { stream, outlet } = this.request(method, UNARY_HEADERS, token);
    const { headers, body } = await sendUnary(stream, outlet, bytes, this.readMaxBytes, signal, meter);
    onHeaders?.((name) => headers[name]?.toString());
    return decode(method.output, body);
  }

  openChannel(method: DescMethod, token?: string): Channel {
    const { stream, outlet } = this.request(method, STREAM_HEADERS, token);
    return Http2Channel.client(stream, outlet);
  }

  /** Resolves once there is a connection through the tunnel. Calls that come meanwhile share one attempt. */
  async openTunnel(): Promise<void> {
    if (this.usable || !this.options.tunnel) return;
    this.tunnelling ??= this.options
      .tunnel()
      .then((socket) => {
        this.current = this.dial(socket);
        // Whoever wanted it may have given up meanwhile.
        this.becomeIdle(this.current);
      })
      .finally(() => {
        this.tunnelling = undefined;
      });
    await this.tunnelling;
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
    for (const session of this.sessions.keys()) outsideParser(() => session.destroy());
  }

  private get usable(): OpenSession | undefined {
    const { current } = this;
    return current && !current.session.closed && !current.session.destroyed ? current : undefined;
  }

  private request(
    method: DescMethod,
    headers: OutgoingHttpHeaders,
    token: string | undefined,
  ): { stream: ClientHttp2Stream; outlet: Outlet } {
    if (this.options.tunnel && !this.usable) throw new NetclodeError("unavailable", "The proxy's tunnel has closed.");
    this.current = this.usable ?? this.dial();
    const open = this.current;
    const { session, socket } = open;
    const stream = session.request({
      ...headers,
      ...bearer(token),
      ":method": "POST",
      ":path": this.basePath + methodPath(method),
    });
    if (this.options.liveness === "tcp-keepalive") socket.setKeepAlive(true, TCP_KEEPALIVE_MS);
    else open.trackStream(stream);
    open.streams++;
    clearTimeout(open.idleTimer);
    socket.ref();
    stream.once("close", () => {
      // A destroyed session keeps its socket until its last write completes, which on a dead connection is never.
      if (session.destroyed) socket.destroy();
      open.streams--;
      if (open.streams === 0 && !session.destroyed) this.becomeIdle(open);
    });
    return { stream, outlet: open.pacer ? new PacedStream(stream, open.pacer) : stream };
  }

  private becomeIdle(open: OpenSession): void {
    open.socket.unref();
    const isRetired = open !== this.current;
    open.idleTimer = setTimeout(() => open.session.destroy(), isRetired ? 0 : MAX_IDLE_MS).unref();
  }

  private dial(tunnel?: Socket): OpenSession {
    const socket = this.openSocket(tunnel);
    // The pacer counts on Linux's socket buffers. Those of macOS can be as small as 8 KiB.
    const isPaced = this.options.isNearAndLight && process.platform === "linux";
    const duplex = isPaced ? socket : this.readAheadOf(socket);
    const session = connect(this.authority, { ...HTTP2_OPTIONS, createConnection: () => duplex });
    const pacer = isPaced ? new WritePacer(session) : undefined;
    const open: OpenSession = { session, socket, pacer, trackStream: superviseConnection(session), streams: 0 };
    this.sessions.set(session, duplex);
    // Each stream reports the error to its own caller.
    session.on("error", () => {});
    session.once("remoteSettings", (settings) => {
      this.peer = areOwnSettings(settings) ? "netclode" : "proxy";
    });
    session.once("close", () => {
      clearTimeout(open.idleTimer);
      this.sessions.delete(session);
    });
    return open;
  }

  private readAheadOf(socket: Socket): Duplex {
    // The peer may send a window's worth of data, and the frames around it.
    const ahead = readAhead(socket, 2 * CONNECTION_WINDOW_BYTES);
    socket.on("data", () => this.onTraffic?.());
    return ahead;
  }

  private openSocket(tunnel: Socket | undefined): Socket {
    const { protocol, hostname, port } = new URL(this.authority);
    const { path } = this.options;
    const host = hostname.replace(/^\[|\]$/g, "");
    if (protocol === "http:") return tunnel ?? (path ? connectTcp(path) : connectTcp(Number(port || 80), host));
    const servername = isIP(host) ? undefined : host;
    const address = { host, port: Number(port || 443), socket: tunnel };
    return connectTls({ ...address, servername, ALPNProtocols: ["h2"], ...this.options });
  }
}
