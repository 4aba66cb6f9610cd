// What users do with sessions, on any backend.
import { createHash, randomUUID } from "node:crypto";
import { hasReason, NetclodeError } from "#lib/base/errors.js";
import { KeyedMutex } from "#lib/base/keyed-mutex.js";
import { formatDuration } from "#lib/base/units.js";
import { abortable, Deferred } from "#lib/base/waiting.js";
import type { Logger } from "#lib/host/logger.js";
import type { Agents } from "../agents/agents.js";
import { type Access, requireAllowed } from "../auth/permissions.js";
import type { Principal } from "../auth/principal.js";
import type { Backend } from "../backends/backend.js";
import {
  isRunning,
  isStopped,
  type RemoveOptions,
  type ResumeOptions,
  type RunningSandbox,
  type Sandbox,
  type Sandboxes,
} from "../backends/sandboxes.js";
import { LastUsedMarker } from "../idle/last-used.js";
import { Shares } from "../sharing/shares.js";
import { SnapshotNotes } from "../snapshots/snapshot-notes.js";
import { checkRequest, type Limits, type SessionRequest, tooManySessions } from "./check-request.js";
import { Forker } from "./forker.js";
import { findSandbox, isVisibleTo } from "./lookup.js";
import { type Fencer, Preparer } from "./preparer.js";
import { randomName } from "./random-name.js";

const NAME_ATTEMPTS = 8;
const MAX_KEEP_AWAKE_MS = 30 * 86_400_000;

export type Status = "starting" | "ready" | "pausing" | "paused" | "error";
type Watcher = (id: string) => void;

export class Sessions {
  private readonly sandboxes: Sandboxes;
  private readonly forker: Forker;
  private readonly preparer: Preparer;
  private readonly lastUsed: LastUsedMarker;
  /** By session id; the key `undefined` holds those that watch all. */
  private readonly watchers = new Map<string | undefined, Set<Watcher>>();
  /** By owner, so that requests made together cannot all slip under the limit. */
  private readonly creations = new KeyedMutex();
  private readonly unwatchers: (() => void)[];

  private constructor(
    backend: Backend,
    readonly snapshotNotes: SnapshotNotes,
    readonly shares: Shares,
    agents: Agents,
    fencer: Fencer,
    private readonly log: Logger,
    private readonly limits: Limits,
    idlePauseMs: number,
    previewHost: string,
  ) {
    const { sandboxes } = backend;
    const notify = (id: string): void => this.notify(id);
    this.sandboxes = sandboxes;
    this.lastUsed = new LastUsedMarker(sandboxes, idlePauseMs);
    this.forker = new Forker(backend, log, notify);
    this.preparer = new Preparer(sandboxes, agents, log, notify, fencer, previewHost);
    const update = (id: string): void => {
      this.forker.update(id);
      this.preparer.update(id);
      notify(id);
    };
    this.unwatchers = [sandboxes.watch(update), snapshotNotes.watch(notify), shares.watch(notify)];
    for (const { id } of sandboxes.list()) update(id);
  }

  static async open(
    backend: Backend,
    agents: Agents,
    fencer: Fencer,
    log: Logger,
    limits: Limits,
    idlePauseMs: number,
    previewHost = "",
  ): Promise<Sessions> {
    const [notes, shares] = await Promise.all([SnapshotNotes.open(backend.records), Shares.open(backend.records)]);
    return new Sessions(backend, notes, shares, agents, fencer, log, limits, idlePauseMs, previewHost);
  }

  async create(caller: Principal, request: SessionRequest): Promise<Sandbox> {
    checkRequest(request, this.limits);
    const owner = caller.user;
    const requestId = createHash("sha256")
      .update(request.requestId || randomUUID())
      .digest("hex")
      .slice(0, 32);
    const create = (): Promise<Sandbox> => this.createSandbox({ ...request, requestId }, owner);
    return this.limits.sessionsPerUser > 0 ? this.creations.run(owner, create) : create();
  }

  /** The session that a request names. Throws unless the caller may do the request's action to it. */
  async find(access: Access, nameOrId: string): Promise<Sandbox> {
    const session = await findSandbox(this.sandboxes, access.principal, nameOrId, async (hidden) => {
      access.onSession?.(hidden);
      // Another replica may have shared it just now.
      await this.shares.refresh(hidden.id);
    });
    access.onSession?.(session);
    requireAllowed(access, session);
    return session;
  }

  get(id: string): Sandbox | undefined {
    return this.sandboxes.get(id);
  }

  /** Brings this replica's memory of the session up to date. Its watchers hear of any change. */
  refresh({ id, owner }: Sandbox): Promise<Sandbox | undefined> {
    return this.sandboxes.refresh(id, owner);
  }

  list(caller: Principal): Sandbox[] {
    const visible = this.sandboxes.list().filter((sandbox) => isVisibleTo(caller, sandbox));
    return visible.sort((a, b) => a.createdAt.getTime() - b.createdAt.getTime() || a.id.localeCompare(b.id));
  }

  /** The status of every session, whoever owns it. */
  allStatuses(): Status[] {
    return this.sandboxes.list().map((sandbox) => this.statusOf(sandbox).status);
  }

  statusOf({ id, state }: Sandbox): { status: Status; reason: string } {
    if (state.kind === "pausing") return { status: "pausing", reason: state.reason ?? "" };
    if (state.kind === "failed") return { status: "error", reason: state.reason };
    if (state.kind !== "running") return { status: state.kind, reason: this.forker.progressOf(id) || state.reason };
    if (state.isPrepared) {
      return { status: "ready", reason: [state.reason, this.snapshotNotes.warningOf(id)].filter(Boolean).join(" ") };
    }
    const { text, hasFailed } = this.preparer.progressOf(id);
    return { status: hasFailed ? "error" : "starting", reason: text };
  }

  /** Calls `watcher` when session `id`, or any, may have changed its status or shares. The result unsubscribes. */
  watch(id: string | undefined, watcher: Watcher): () => void {
    const watchers = this.watchers.get(id) ?? new Set();
    watchers.add(watcher);
    this.watchers.set(id, watchers);
    return () => {
      if (watchers.delete(watcher) && watchers.size === 0) this.watchers.delete(id);
    };
  }

  async pause({ id }: Sandbox, caller: Principal): Promise<void> {
    await this.sandboxes.pause(id);
    this.log.info({ session: id, user: caller.user }, "session paused");
  }

  async resume(sandbox: Sandbox, signal: AbortSignal, options?: ResumeOptions): Promise<void> {
    const { id, state } = sandbox;
    await this.snapshotNotes.waitWhileHeld(sandbox, signal);
    await this.sandboxes.resume(id, options);
    if (state.kind !== "running") this.log.info({ session: id }, "session resumed");
  }

  async keepAwake({ id }: Sandbox, ms: number): Promise<void> {
    if (ms > MAX_KEEP_AWAKE_MS) {
      throw new NetclodeError(
        "limit",
        `A session can be kept awake for ${formatDuration(MAX_KEEP_AWAKE_MS)} at a time.`,
      );
    }
    await this.sandboxes.keepAwake(id, new Date(Date.now() + ms));
  }

  async remove({ id }: Sandbox, caller: Principal, options: RemoveOptions): Promise<void> {
    await this.sandboxes.remove(id, options);
    this.log.info({ session: id, user: caller.user }, "session deleted");
  }

  /** Holds off the idle pause for a call that is about to go to the agent. `waitUntilReady` does this too. */
  markUsed(session: Sandbox): Promise<void> {
    return this.lastUsed.beforeCall(session);
  }

  /** Waits until the session's agent can be used, resuming the session unless `keepPaused`. */
  async waitUntilReady(
    found: Sandbox,
    keepPaused: boolean,
    signal: AbortSignal,
    onResumed?: () => void,
  ): Promise<RunningSandbox> {
    await this.lastUsed.beforeCall(found);
    const known = this.sandboxes.get(found.id);
    if (isRunning(known) && known.state.isPrepared) return known;
    // Memory may lag behind another replica. A client that is reconnecting gives up when it is refused, so check.
    const fresh = await this.refresh(found);
    if (fresh && !keepPaused && isStopped(fresh)) {
      await this.resume(fresh, signal);
      onResumed?.();
    }
    let changed = new Deferred();
    const unwatch = this.watch(found.id, () => changed.resolve());
    try {
      for (;;) {
        const sandbox = this.sandboxes.get(found.id);
        if (isRunning(sandbox) && sandbox.state.isPrepared) return sandbox;
        const problem = this.whyUnusable(found, sandbox);
        if (problem) throw problem;
        await abortable(changed.promise, signal);
        changed = new Deferred();
      }
    } finally {
      unwatch();
    }
  }

  /** Turns the failure of a call to an agent into what has happened to its session, where that is known. */
  async explainAgentError(was: RunningSandbox, failure: unknown): Promise<NetclodeError> {
    const error = NetclodeError.from(failure);
    if (error.reason === "terminal-gone" && was.state.reason) {
      return new NetclodeError(error.reason, `${error.message} ${was.state.reason}`);
    }
    if (error.reason === "unsupported") {
      return new NetclodeError(
        error.reason,
        `The agent of session ${was.name} is too old for this. Pause and resume the session to update it.`,
      );
    }
    if (error.reason !== "unavailable") return error;
    const now = await this.refresh(was).catch(() => was);
    return (
      this.whyUnusable(was, now) ??
      new NetclodeError("unavailable", `Lost the agent of session ${was.name}: ${error.message}`)
    );
  }

  close(): void {
    for (const unwatch of this.unwatchers) unwatch();
    this.forker.close();
    this.preparer.close();
  }

  /** If the request gives no name, this tries random ones until one is free. */
  private async createSandbox(request: SessionRequest, owner: string): Promise<Sandbox> {
    this.checkOwnerLimit(owner, request.requestId);
    const maxPerOwner = this.limits.sessionsPerUser;
    for (let attempt = 0; ; attempt++) {
      try {
        const name = request.name || randomName(attempt);
        const sandbox = await this.sandboxes.create({ ...request, owner, name, maxPerOwner });
        if (request.setup.fence && !sandbox.fenced) {
          throw new NetclodeError("conflict", `That request id has made session ${sandbox.name}, which is not fenced.`);
        }
        this.log.info({ session: sandbox.id, name: sandbox.name, user: owner }, "session created");
        return sandbox;
      } catch (error) {
        if (request.name || attempt >= NAME_ATTEMPTS || !hasReason(error, "already-exists")) throw error;
      }
    }
  }

  /** The error to give if the session has been deleted, has failed or is paused. */
  private whyUnusable({ name }: Sandbox, now: Sandbox | undefined): NetclodeError | undefined {
    if (!now) return new NetclodeError("session-not-found", `Session ${name} was deleted.`);
    const { status, reason } = this.statusOf(now);
    if (status === "error") return new NetclodeError("session-failed", `Session ${name} has failed: ${reason}`);
    if (status !== "paused" && status !== "pausing") return undefined;
    const parts = [
      `Session ${name} was paused.`,
      status === "paused" ? reason : "",
      `Its files are kept, and \`netclode shell ${name}\` resumes it.`,
    ];
    return new NetclodeError("session-paused", parts.filter(Boolean).join(" "));
  }

  private checkOwnerLimit(owner: string, requestId: string): void {
    const limit = this.limits.sessionsPerUser;
    if (limit === 0) return;
    const owned = this.sandboxes.list().filter((sandbox) => sandbox.owner === owner);
    if (owned.length < limit || owned.some((sandbox) => sandbox.requestId === requestId)) return;
    throw tooManySessions(limit, owned.length);
  }

  private notify(id: string): void {
    for (const watcher of this.watchers.get(id) ?? []) watcher(id);
    for (const watcher of this.watchers.get(undefined) ?? []) watcher(id);
  }
}
