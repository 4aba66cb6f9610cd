// Sessions as folders and processes on this machine.
import { hasCode, NetclodeError } from "../../../../proto/errors.js";
import type { LocalFiles } from "../../../../proto/node/local-files.js";
import type { Logger } from "../../../../proto/node/logger.js";
import type { Backend, NewSandbox, PauseOptions, Sandbox, Setup } from "../../sessions/backend.js";
import { randomId } from "../../sessions/random-id.js";
import { Turns } from "../../sessions/turns.js";
import { whyNoBubblewrap } from "./bubblewrap.js";
import { balanceDiskReserve } from "./disk-reserve.js";
import { LocalCredentials } from "./local-credentials.js";
import { LocalSession, type SessionHost } from "./local-session.js";
import { SessionFolder, type SessionRecord } from "./session-folder.js";

export type Isolation = "auto" | "required" | "off";

export class LocalBackend implements Backend {
  private readonly sessions = new Map<string, LocalSession>();
  private readonly listeners = new Set<(id: string) => void>();
  /** By session id, and "" for making new ones. */
  private readonly turns = new Turns();
  private readonly leadership = new AbortController();
  private hasBubblewrap = false;

  private constructor(
    private readonly files: LocalFiles,
    readonly credentials: LocalCredentials,
    private readonly isolation: Isolation,
    private readonly log: Logger,
  ) {}

  static async open(files: LocalFiles, isolation: Isolation, log: Logger): Promise<LocalBackend> {
    const backend = new LocalBackend(files, await LocalCredentials.open(files), isolation, log);
    for (const folder of await SessionFolder.all(files.stateDir)) {
      backend.sessions.set(folder.id, LocalSession.load(folder, backend.host()));
    }
    return backend;
  }

  async create({ requestId, owner, name, setup }: NewSandbox): Promise<Sandbox> {
    const { id, started } = await this.turns.take("", async () => {
      const repeated = this.idOf((record) => record.owner === owner && record.requestId === requestId);
      if (repeated) return { id: repeated };
      if (this.named(name, owner)) {
        throw new NetclodeError(
          "already-exists",
          `You already have a session named "${name}". Attach to it, or choose another name.`,
        );
      }
      const folder = new SessionFolder(this.files.stateDir, randomId());
      const record = {
        name,
        owner,
        requestId,
        createdAt: new Date().toISOString(),
        env: Object.entries(setup.env),
        repos: setup.repos,
      };
      await folder.create(record).catch((error: unknown) => this.explain(error));
      this.sessions.set(folder.id, new LocalSession(folder, record, this.host()));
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
    const id = this.sessions.has(idOrName) ? idOrName : this.named(idOrName, owner);
    return id === undefined ? Promise.resolve(undefined) : this.turns.take(id, async () => this.get(id));
  }

  watch(listener: (id: string) => void): () => void {
    this.listeners.add(listener);
    return () => this.listeners.delete(listener);
  }

  async readSetup(id: string): Promise<Setup> {
    const { repos, env } = this.require(id).record;
    return { repos, env: Object.fromEntries(env) };
  }

  markPrepared(id: string, boot: string, warning: string): Promise<void> {
    return this.change(id, (session) => session.markPrepared(boot, warning));
  }

  resume(id: string): Promise<void> {
    return this.change(id, async (session) => {
      if (session.describe().state.kind === "running") return;
      await balanceDiskReserve(this.files.stateDir);
      await session.start();
    });
  }

  pause(id: string, { reason, ifVersion }: PauseOptions = {}): Promise<void> {
    return this.change(id, async (session) => {
      if (ifVersion !== undefined && ifVersion !== session.describe().version) {
        throw new NetclodeError("conflict", "The session has changed since it was read.");
      }
      await session.stop(reason);
    });
  }

  keepAwake(id: string, until: Date): Promise<void> {
    return this.change(id, (session) => session.update({ keepAwakeUntil: until.toISOString() }));
  }

  remove(id: string): Promise<void> {
    return this.change(id, async (session) => {
      await session.remove();
      this.sessions.delete(id);
      this.notify(id);
    });
  }

  lead(duty: (signal: AbortSignal) => void): void {
    duty(this.leadership.signal);
  }

  async close(): Promise<void> {
    this.leadership.abort();
    this.listeners.clear();
    await this.turns.settled();
  }

  private host(): SessionHost {
    return {
      runtimeDir: this.files.runtimeDir,
      masterKey: this.credentials.masterKey,
      log: this.log,
      shouldIsolate: () => this.shouldIsolate(),
      changed: (id) => this.notify(id),
    };
  }

  /** Asks again after a failure, so that installing bubblewrap needs no restart. */
  private async shouldIsolate(): Promise<boolean> {
    if (this.isolation === "off") return false;
    const obstacle = this.hasBubblewrap ? undefined : await whyNoBubblewrap();
    this.hasBubblewrap = obstacle === undefined;
    if (obstacle && this.isolation === "required") {
      throw new NetclodeError("failed", `NETCLODE_ISOLATION is "required", but no sandbox can be made: ${obstacle}.`);
    }
    if (obstacle) this.log.warn({ reason: obstacle }, "session is not isolated");
    return this.hasBubblewrap;
  }

  private change(id: string, change: (session: LocalSession) => Promise<void>): Promise<void> {
    return this.turns.take(id, () => change(this.require(id))).catch((error: unknown) => this.explain(error));
  }

  private explain(error: unknown): never {
    if (!hasCode(error, "ENOSPC", "EDQUOT")) throw error;
    throw new NetclodeError(
      "failed",
      `The disk that holds ${this.files.stateDir} is full. Free some space and try again.`,
    );
  }

  private require(id: string): LocalSession {
    const session = this.sessions.get(id);
    if (!session) throw new NetclodeError("session-not-found", `There is no session ${id}.`);
    return session;
  }

  private named(name: string, owner: string): string | undefined {
    return this.idOf((record) => record.owner === owner && record.name.toLowerCase() === name.toLowerCase());
  }

  private idOf(test: (record: SessionRecord) => boolean): string | undefined {
    return [...this.sessions].find(([, { record }]) => test(record))?.[0];
  }

  private notify(id: string): void {
    for (const listener of this.listeners) listener(id);
  }
}
