// Sessions as folders and processes on this machine.
import { setMaxListeners } from "node:events";
import { mkdir } from "node:fs/promises";
import { messageOf, NetclodeError } from "#lib/base/errors.js";
import { KeyedMutex } from "#lib/base/keyed-mutex.js";
import { finishesWithin } from "#lib/base/waiting.js";
import { explainFullDisk } from "#lib/host/disk-full.js";
import type { Logger } from "#lib/host/logger.js";
import { randomId } from "#lib/host/random-id.js";
import type { StateFolder } from "#lib/host/state-folder.js";
import { sessionKey } from "../../agents/session-key.js";
import type { Images } from "../images.js";
import {
  isRunning,
  mayHoldWork,
  type NewSandbox,
  type PauseOptions,
  type RemoveOptions,
  type ResumeOptions,
  type Sandbox,
  type Sandboxes,
  type Setup,
  stillForking,
  type VariablesChange,
} from "../sandboxes.js";
import { balanceDiskReserve } from "./disk-reserve.js";
import { LocalCopiers } from "./local-copiers.js";
import type { LocalGateway } from "./local-gateway.js";
import { LocalSession, type SessionContext } from "./local-session.js";
import { removeTree } from "./remove-tree.js";
import type { RuntimeChooser } from "./runtimes/runtime-chooser.js";
import { findScratchFolders, SessionFolder, type SessionRecord, sessionsFolder } from "./session-folder.js";
import { listLaunchedOnceSettled } from "./session-processes.js";
import { readStoredSessions } from "./stored-sessions.js";

/** How long a start waits for the clean-up after a crash. After that, the clean-up goes on in the background. */
const RECOVERY_WAIT_MS = 1_000;
/** Sessions are made one at a time, so that two cannot take one name. */
const CREATING = "";

export class LocalSandboxes implements Sandboxes {
  readonly ignoresDisk = true;
  readonly copiers: LocalCopiers;
  private readonly sessions = new Map<string, LocalSession>();
  private readonly listeners = new Set<(id: string) => void>();
  /** The ids of the sessions that are being deleted, for which no copier may start. */
  private readonly leaving = new Set<string>();
  /** Its keys are session ids and `CREATING`. */
  private readonly mutex = new KeyedMutex();
  private readonly closing = new AbortController();

  private constructor(
    private readonly files: StateFolder,
    private readonly masterKey: Uint8Array,
    private readonly runtimes: RuntimeChooser,
    private readonly gateway: LocalGateway,
    private readonly log: Logger,
  ) {
    // Each adopted session listens to it.
    setMaxListeners(0, this.closing.signal);
    const find = (id: string): LocalSession | undefined => (this.leaving.has(id) ? undefined : this.sessions.get(id));
    this.copiers = new LocalCopiers({ socketFolder: files.runtimeDir, masterKey, find });
  }

  static async open(
    files: StateFolder,
    masterKey: Uint8Array,
    runtimes: RuntimeChooser,
    gateway: LocalGateway,
    log: Logger,
  ): Promise<LocalSandboxes> {
    const sandboxes = new LocalSandboxes(files, masterKey, runtimes, gateway, log);
    await sandboxes.load();
    return sandboxes;
  }

  get images(): Images {
    return this.runtimes.images;
  }

  get ignoresSizes(): boolean {
    return !this.runtimes.expectsContainer;
  }

  async create({ requestId, owner, name, size, setup, image, fork }: NewSandbox): Promise<Sandbox> {
    const { id, started } = await this.mutex.run(CREATING, async () => {
      // A request that is repeated gets the same session.
      const repeated = this.findId((record) => record.owner === owner && record.requestId === requestId);
      if (repeated) {
        // The control plane that made it may have been killed before it could start it.
        const { folder, record } = this.require(repeated);
        const isUnused = record.container ? !folder.hasLog() : folder.hasEmptyHome();
        return { id: repeated, started: isUnused ? this.resume(repeated) : undefined };
      }
      if (this.idByName(name, owner)) {
        throw new NetclodeError(
          "already-exists",
          `You already have a session named "${name}". Attach to it, or choose another name.`,
        );
      }
      const folder = new SessionFolder(this.files.stateDir, randomId());
      const source = fork && this.sessions.get(fork.id)?.runtime;
      const runtimeFields = await this.runtimes.forNewSession(size, Boolean(setup.fence), source, image);
      const record = {
        id: folder.id,
        name,
        owner,
        requestId,
        createdAt: new Date().toISOString(),
        env: Object.entries(setup.env),
        repos: setup.repos,
        fence: setup.fence,
        ...runtimeFields,
        unfinishedFork: fork,
      };
      await folder.create(record).catch((error: unknown) => this.throwExplained(error));
      const session = new LocalSession({ folder, record, wasIsolated: record.isolated === true }, this.context());
      session.wasNeverReady = true;
      this.sessions.set(folder.id, session);
      if (fork) this.notify(folder.id);
      return { id: folder.id, started: this.resume(folder.id) };
    });
    await started;
    return this.require(id).describe();
  }

  list(): Sandbox[] {
    return [...this.sessions.values()].map((session) => session.describe());
  }

  get(id: string): Sandbox | undefined {
    return this.sessions.get(id)?.describe();
  }

  /** Waits for what is being done to the session, so that a delete is not mistaken for a pause. */
  refresh(idOrName: string, owner: string): Promise<Sandbox | undefined> {
    const id = this.sessions.has(idOrName) ? idOrName : this.idByName(idOrName, owner);
    return id === undefined ? Promise.resolve(undefined) : this.mutex.run(id, async () => this.get(id));
  }

  watch(listener: (id: string) => void): () => void {
    this.listeners.add(listener);
    return () => this.listeners.delete(listener);
  }

  agentKey(id: string): Buffer {
    return sessionKey(this.masterKey, id);
  }

  async readSetup(id: string): Promise<Setup> {
    const { repos, env, fence } = this.require(id).record;
    return { repos, env: Object.fromEntries(env), fence };
  }

  changeVariables(id: string, change: VariablesChange): Promise<void> {
    return this.change(id, (session) =>
      session.update({ env: Object.entries(change(Object.fromEntries(session.record.env))) }),
    );
  }

  forgetFirstRules(id: string): Promise<void> {
    return this.change(id, async (session) => {
      const { fence } = session.record;
      if (fence?.rules.length) await session.update({ fence: { ...fence, rules: [] } });
    });
  }

  markPrepared(id: string, boot: string, warning: string): Promise<void> {
    return this.change(id, (session) => session.markPrepared(boot, warning));
  }

  finishFork(id: string): Promise<void> {
    return this.change(id, async (session) => {
      if (session.record.unfinishedFork) await session.finishFork();
    });
  }

  failFork(id: string, reason: string): Promise<void> {
    return this.change(id, async (session) => {
      if (session.record.unfinishedFork) session.failFork(reason);
    });
  }

  resume(id: string, { ifVersion }: ResumeOptions = {}): Promise<void> {
    return this.change(id, async (session) => {
      requireVersion(session, ifVersion);
      if (session.describe().state.kind === "running" || session.record.unfinishedFork) return;
      await balanceDiskReserve(this.files.stateDir);
      await session.start();
    });
  }

  pause(id: string, { reason, wakeAt, ifVersion }: PauseOptions = {}): Promise<void> {
    return this.change(id, async (session) => {
      requireVersion(session, ifVersion);
      if (session.record.unfinishedFork) throw stillForking(session.record.name);
      await session.stop(reason, wakeAt);
      const { record } = session;
      const isOutdated = record.wakeAt !== undefined || (Boolean(record.pauseReason) && record.pauseReason !== reason);
      if (!wakeAt && isOutdated) await session.update({ pauseReason: reason, wakeAt: undefined });
    });
  }

  keepAwake(id: string, until: Date): Promise<void> {
    return this.change(id, (session) => session.update({ keepAwakeUntil: until.toISOString() }));
  }

  markUsed(id: string): Promise<void> {
    return this.change(id, async (session) => session.markUsed());
  }

  remove(id: string, { onlyIfNeverReady }: RemoveOptions = {}): Promise<void> {
    return this.change(id, async (session) => {
      if (onlyIfNeverReady && !session.wasNeverReady) throw mayHoldWork(session.record.name);
      await session.stop();
      this.leaving.add(id);
      let discarded: string;
      let notFound: string | undefined;
      try {
        await this.copiers.endAllOf(id);
        notFound = await session.runtime.removeFiles?.(session.folder);
        discarded = await session.folder.discard();
      } finally {
        this.leaving.delete(id);
      }
      this.sessions.delete(id);
      this.notify(id);
      const deletedBut = (fault: string): NetclodeError =>
        new NetclodeError("failed", `Session ${session.record.name} is deleted, but ${fault}`);
      await removeTree(discarded).catch((error: unknown) => {
        throw deletedBut(`some of its files are left. ${messageOf(error)}`);
      });
      if (notFound) throw deletedBut(notFound);
    });
  }

  async close(): Promise<void> {
    this.closing.abort();
    this.runtimes.close();
    this.listeners.clear();
    await Promise.all([this.mutex.settled(), this.copiers.close()]);
  }

  private async load(): Promise<void> {
    const { stateDir } = this.files;
    await mkdir(sessionsFolder(stateDir), { recursive: true, mode: 0o700 });
    const stored = readStoredSessions(stateDir, this.log);
    const launched = await listLaunchedOnceSettled(stored);
    for (const found of stored) {
      const session = new LocalSession(found, this.context());
      this.sessions.set(found.folder.id, session);
      session.adopt(found.agent, launched);
    }
    this.gateway.adopt(
      this.list()
        .filter(isRunning)
        .map(({ id }) => id),
    );
    const removals = (await findScratchFolders(stateDir)).map((path) =>
      removeTree(path).catch((error: unknown) => this.log.warn({ reason: messageOf(error) }, "files left behind")),
    );
    await finishesWithin(Promise.all([...removals, this.mutex.settled()]), RECOVERY_WAIT_MS);
  }

  private context(): SessionContext {
    return {
      socketFolder: this.files.runtimeDir,
      agentKey: (id) => this.agentKey(id),
      runtimes: this.runtimes,
      gateway: this.gateway,
      log: this.log,
      closed: this.closing.signal,
      changed: (id) => this.notify(id),
      schedule: (id, task) => this.schedule(id, task),
    };
  }

  private schedule(id: string, task: () => Promise<void>): void {
    this.mutex
      .run(id, async () => {
        // After a close, the session may be in another control plane's hands.
        if (this.sessions.has(id) && !this.closing.signal.aborted) await task();
      })
      .catch((error: unknown) => this.log.warn({ session: id, reason: messageOf(error) }, "cannot clear up"));
  }

  private change(id: string, change: (session: LocalSession) => Promise<void>): Promise<void> {
    return this.mutex.run(id, () => change(this.require(id))).catch((error: unknown) => this.throwExplained(error));
  }

  private throwExplained(error: unknown): never {
    throw explainFullDisk(error, sessionsFolder(this.files.stateDir));
  }

  private require(id: string): LocalSession {
    const session = this.sessions.get(id);
    if (!session) throw new NetclodeError("session-not-found", `There is no session ${id}.`);
    return session;
  }

  private idByName(name: string, owner: string): string | undefined {
    return this.findId((record) => record.owner === owner && record.name.toLowerCase() === name.toLowerCase());
  }

  private findId(test: (record: SessionRecord) => boolean): string | undefined {
    return [...this.sessions].find(([, { record }]) => test(record))?.[0];
  }

  private notify(id: string): void {
    for (const listener of this.listeners) listener(id);
  }
}

function requireVersion(session: LocalSession, version: string | undefined): void {
  if (version === undefined || version === session.describe().version) return;
  throw new NetclodeError("conflict", "The session has changed since it was read.");
}
