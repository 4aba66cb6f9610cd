// The gateway on any backend: it holds the sessions' connections, and applies each change of rules to them.
import type { Socket } from "node:net";
import { NetclodeError } from "#lib/base/errors.js";
import { sleep } from "#lib/base/waiting.js";
import { MAX_CONNECTIONS_PER_SESSION } from "#lib/gateway/names.js";
import type { Logger } from "#lib/host/logger.js";
import { Authority } from "./authority.js";
import type { Store } from "./backends/store.js";
import { refuseConnection } from "./proxy/error-response.js";
import { HttpProxy } from "./proxy/http-proxy.js";
import { Connection } from "./sessions/connection.js";
import { type Counts, type OpenConnection, Session } from "./sessions/session.js";
import type { Upstream } from "./upstream/upstream.js";

/** Half of what a replica in a cluster takes, so that one user cannot lock the others out. */
const MAX_CONNECTIONS_PER_USER = 4096;
const DRAIN_CHECK_MS = 1_000;

export class Gateway {
  readonly counts: Counts = { allowed: 0, refused: 0, limited: 0, failed: 0, swapped: 0 };
  /** By id. It has each session that has connected, until that loses its policy. */
  private readonly sessions = new Map<string, Session>();
  private readonly proxy: HttpProxy;

  private constructor(
    private readonly store: Store,
    readonly authority: Authority,
    /** Replacing it changes how later connections are made. */
    public upstream: Upstream,
    private readonly log: Logger,
  ) {
    this.proxy = new HttpProxy(authority);
  }

  static async open(store: Store, upstream: Upstream, log: Logger): Promise<Gateway> {
    return new Gateway(store, await Authority.open(store.key), upstream, log);
  }

  get connectionCount(): number {
    return this.connections().length;
  }

  /** Serves a socket that is known to come from session `id`. */
  accept(id: string, socket: Socket): void {
    const session = this.sessionOf(id);
    const limit = session && this.limitReachedBy(session);
    if (!session) {
      refuseConnection(socket, new NetclodeError("forbidden", "The gateway has no rules for this session."));
    } else if (limit) {
      this.counts.limited++;
      refuseConnection(socket, new NetclodeError("limit", `${limit} open connections, which is the limit.`));
    } else {
      this.proxy.serve(new Connection(session, socket, this.upstream));
    }
  }

  /** Call it when the store has changed. It ends the connections that are no longer allowed. */
  applyChanges(): void {
    for (const [id, session] of this.sessions) {
      const policy = this.store.policy(id);
      if (policy) {
        session.apply(policy);
      } else {
        session.end();
        this.sessions.delete(id);
      }
    }
  }

  async storeLog(id: string): Promise<void> {
    await this.sessions.get(id)?.visits.store();
  }

  /** Ends each connection as soon as that cuts nothing short. Returns when none is left, or after `maxMs`. */
  async drain(maxMs: number): Promise<void> {
    const deadline = Date.now() + maxMs;
    while (this.connectionCount > 0 && Date.now() < deadline) {
      for (const connection of this.connections()) connection.endIfIdle();
      await sleep(DRAIN_CHECK_MS);
    }
  }

  /** Stores what has been logged. */
  async close(): Promise<void> {
    await Promise.all([...this.sessions.keys()].map((id) => this.storeLog(id)));
  }

  private sessionOf(id: string): Session | undefined {
    const policy = this.store.policy(id);
    if (policy && !this.sessions.has(id)) {
      this.sessions.set(id, new Session(policy, this.store, this.counts, this.log.child({ session: id })));
    }
    return this.sessions.get(id);
  }

  /** The start of a sentence, if the session may open no further connection. */
  private limitReachedBy({ connections, owner }: Session): string | undefined {
    if (connections.size >= MAX_CONNECTIONS_PER_SESSION) return `This session has ${MAX_CONNECTIONS_PER_SESSION}`;
    const owned = [...this.sessions.values()].filter((session) => session.owner === owner);
    const count = owned.reduce((sum, session) => sum + session.connections.size, 0);
    return count >= MAX_CONNECTIONS_PER_USER ? `Your sessions together have ${MAX_CONNECTIONS_PER_USER}` : undefined;
  }

  private connections(): OpenConnection[] {
    return [...this.sessions.values()].flatMap(({ connections }) => [...connections]);
  }
}
