// One connection from a session, with every socket that the gateway has opened for it.
import { Agent } from "node:http";
import type { Socket } from "node:net";
import { hasReason, NetclodeError } from "#lib/base/errors.js";
import { isSameTarget, type Target } from "#lib/network/target.js";
import { KIB } from "#proto/limits.js";
import type { Route, Upstream } from "../upstream/upstream.js";
import type { OpenConnection, Session } from "./session.js";

/** apt sends ten requests ahead. Hardly any other client sends more than one. */
const MAX_WAITING_REQUESTS = 64;
/** For the heads of all those requests together, which are held in memory. */
const MAX_WAITING_BYTES = 128 * KIB;
/**
 * A stopping gateway cannot tell whether a tunnel is between two requests, or waits for an answer. So it takes one that
 * has been silent for this long to be idle.
 */
const SILENT_TUNNEL_MS = 60_000;

export class Connection implements OpenConnection {
  /** Where the connection leads, or where its last request went. */
  route: Route | undefined;
  /** "requests" are those of a plain proxy, and "decrypted" ones come through TLS that the gateway has ended. */
  carries: "requests" | "decrypted" | "tunnel" | "upgrade" = "requests";
  /** Set once the gateway is stopping. */
  isLast = false;
  private readonly sockets = new Set<Socket>();
  private readonly ended = new AbortController();
  /** Keeps the socket of the last request open for the next. */
  private pool: { agent: Agent; route: Route; isSecure: boolean } | undefined;
  private lastTurn = Promise.resolve();
  private turns = 0;
  private waitingBytes = 0;
  /** The placeholders of the secrets that the route had when it was admitted. */
  private admittedSecrets = "";
  private traffic = { bytes: -1, since: 0 };

  constructor(
    readonly session: Session,
    readonly client: Socket,
    readonly upstream: Upstream,
  ) {
    session.connections.add(this);
    this.track(client);
    client.once("close", () => {
      this.ended.abort();
      this.pool?.agent.destroy();
    });
  }

  /** Aborts when the client has gone. */
  get signal(): AbortSignal {
    return this.ended.signal;
  }

  /** Runs the connection's requests one at a time. `work` must not throw. */
  inTurn(headBytes: number, work: () => Promise<void>): void {
    if (this.turns >= MAX_WAITING_REQUESTS || this.waitingBytes + headBytes > MAX_WAITING_BYTES) {
      this.session.counts.limited++;
      this.end();
      return;
    }
    this.turns++;
    this.waitingBytes += headBytes;
    this.lastTurn = this.lastTurn.then(async () => {
      if (!this.signal.aborted) await work();
      this.turns--;
      this.waitingBytes -= headBytes;
    });
  }

  /** Checks the target against the rules and its addresses against the operator's, and logs the outcome. */
  async admit(target: Target): Promise<Route> {
    const { session, signal } = this;
    try {
      // The rules come first, since even a look-up would carry the name out.
      if (!session.allows(target)) throw session.refusalOf(target);
      if (!this.route || !isSameTarget(target, this.route)) {
        this.route = await session.lookups.run("", signal, () => this.upstream.resolve(target));
      }
      // They may have changed meanwhile.
      if (!session.allows(target)) throw session.refusalOf(target);
      session.note(target, true);
      this.admittedSecrets = this.secretsOf(target);
      return this.route;
    } catch (error) {
      this.route = undefined;
      this.pool?.agent.destroy();
      session.note(target, !hasReason(error, "forbidden"));
      throw error;
    }
  }

  /** Opens a socket to the route's host. */
  dial(route: Route, isSecure: boolean): Promise<Socket> {
    return this.opened(this.upstream.dial(route, isSecure, this.signal));
  }

  /** Opens a socket that is good only for joining to the client's. */
  dialTunnel(route: Route): Promise<Socket> {
    return this.opened(this.upstream.dialTunnel(route, this.client, this.signal));
  }

  /** The agent for a request on this route. */
  agentFor(route: Route, isSecure: boolean): Agent {
    if (this.pool?.route === route && this.pool.isSecure === isSecure) return this.pool.agent;
    this.pool?.agent.destroy();
    const dial = (): Promise<Socket> =>
      isSecure ? this.dial(route, true) : this.opened(this.upstream.dialForPlainHttp(route, this.signal));
    const agent = Object.assign(new Agent({ keepAlive: true, maxSockets: 1 }), {
      createConnection(_options: unknown, done: (error: unknown, socket?: Socket) => void): void {
        dial().then((socket) => done(null, socket), done);
      },
    });
    this.pool = { agent, route, isSecure };
    return agent;
  }

  recheck(): void {
    if (!this.route) return;
    // What passes unread cannot start to use a new secret, or stop using a deleted one. The client will connect again.
    const isOutdated = this.isOpaque && this.admittedSecrets !== this.secretsOf(this.route);
    if (isOutdated || !this.session.allows(this.route)) this.end();
  }

  endIfIdle(): void {
    this.isLast = true;
    const bytes = this.client.bytesRead + this.client.bytesWritten;
    const wasSilent = bytes === this.traffic.bytes;
    if (!wasSilent) this.traffic = { bytes, since: Date.now() };
    const isIdle = this.isOpaque ? Date.now() - this.traffic.since > SILENT_TUNNEL_MS : wasSilent && this.turns === 0;
    if (isIdle) this.end();
  }

  end(): void {
    // TLS goes before the socket under it. Otherwise it closes at once, and frees a parser that may be running.
    for (const socket of [...this.sockets].reverse()) socket.destroy();
  }

  /** The connection counts against the session's limit until the last of its sockets has closed. */
  track(socket: Socket): void {
    this.sockets.add(socket);
    socket.on("error", () => {});
    socket.once("close", () => {
      this.sockets.delete(socket);
      if (this.sockets.size === 0) this.session.connections.delete(this);
    });
  }

  private get isOpaque(): boolean {
    return this.carries === "tunnel" || this.carries === "upgrade";
  }

  private secretsOf(target: Target): string {
    return this.session
      .swapsFor(target)
      .map(({ placeholder }) => placeholder)
      .join();
  }

  private async opened(dialling: Promise<Socket>): Promise<Socket> {
    const socket = await dialling;
    if (this.client.destroyed) {
      socket.destroy();
      throw new NetclodeError("canceled", "The client has gone.");
    }
    this.track(socket);
    return socket;
  }
}
