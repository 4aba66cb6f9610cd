// One local session: its record, its agent, and the state derived from the two.
import { join } from "node:path";
import { messageOf, NetclodeError } from "#lib/base/errors.js";
import { sleep } from "#lib/base/waiting.js";
import { explainFullDisk } from "#lib/host/disk-full.js";
import type { Logger } from "#lib/host/logger.js";
import { endsWithin, isAlive, type ProcessIdentity } from "#lib/host/process-identity.js";
import { AgentService } from "#proto/netclode/v1/agent_pb.js";
import { connectToAgent } from "../../agents/agents.js";
import type { Sandbox, SandboxState } from "../sandboxes.js";
import type { LocalGateway } from "./local-gateway.js";
import { removeAgentSocket } from "./runtimes/agent-process.js";
import { BUBBLEWRAP } from "./runtimes/bubblewrap.js";
import type { Image, Runtime, StartedAgent } from "./runtimes/runtime.js";
import type { RuntimeChooser } from "./runtimes/runtime-chooser.js";
import { UNCONFINED } from "./runtimes/unconfined.js";
import type { AgentRecord, SessionFolder, SessionRecord } from "./session-folder.js";
import { findLaunched, findLeftovers, killAll, type Launched } from "./session-processes.js";
import type { StoredSession } from "./stored-sessions.js";

/** The agent gives its shells less than this to save their history. */
const STOP_TIMEOUT_MS = 5_000;
const EXIT_GRACE_MS = 1_000;
const MIN_CHECK_MS = 50;
const MAX_CHECK_MS = 5_000;
const UNKNOWN_END = "ended unexpectedly, or the machine restarted";

/** What all the sessions of one backend share. */
export interface SessionContext {
  socketFolder: string;
  agentKey(id: string): Buffer;
  runtimes: RuntimeChooser;
  gateway: LocalGateway;
  log: Logger;
  /** Aborts when the backend closes. */
  closed: AbortSignal;
  changed(id: string): void;
  /** Runs `task` once what is being done to the session is over, unless that was its deletion. */
  schedule(id: string, task: () => Promise<void>): void;
}

/** Its methods that write must be called one at a time. */
export class LocalSession {
  record: SessionRecord;
  readonly folder: SessionFolder;
  /** It is not stored, so after a restart of the control plane only an unfinished fork is known to hold no work. */
  wasNeverReady: boolean;
  /** Why its record cannot be read. */
  private readonly damage: string | undefined;
  /** The runtime of its agent, or else of the last one that it had. */
  runtime: Runtime;
  private agent: AgentRecord | undefined;
  /** The agent's process, if another control plane started it. It is then no child of this one, and must be polled. */
  private adopted: ProcessIdentity | undefined;
  /** What is being done to the session, or why its last start failed. */
  private phase: Extract<SandboxState, { kind: "starting" | "pausing" | "failed" }> | undefined;
  /** Why the last agent ended, if nobody had asked it to. */
  private deathReason = "";
  /** Ends the wait of a start for its image. */
  private imageWait: AbortController | undefined;
  private usedAt: Date | undefined;
  private version = 0;
  private readonly socketPath: string;

  constructor(
    stored: StoredSession,
    private readonly context: SessionContext,
  ) {
    this.record = stored.record;
    this.folder = stored.folder;
    this.damage = stored.damage;
    this.wasNeverReady = stored.record.unfinishedFork !== undefined;
    this.runtime = context.runtimes.ofStored(stored);
    this.socketPath = join(context.socketFolder, `${this.folder.id}.sock`);
  }

  /** Takes over the agent that an earlier control plane left running, and ends whatever else it left. */
  adopt(recorded: AgentRecord | undefined, launched: Launched[]): void {
    const { agent, strays } = findLeftovers(this.folder, recorded, launched);
    if (!agent) {
      if (recorded) this.onGone(UNKNOWN_END);
      else if (strays.length > 0) this.cleanUpLater();
      return;
    }
    this.agent = agent.record;
    this.adopted = agent.process;
    if (this.runtime.name !== "container") this.runtime = agent.record.isolated ? BUBBLEWRAP : UNCONFINED;
    this.context.schedule(this.folder.id, async () => {
      await killAll(strays);
      if (agent.record !== recorded && !this.damage) await this.folder.writeAgent(agent.record);
    });
    this.watchAdopted().catch(() => {});
  }

  describe(): Sandbox {
    this.checkAdopted();
    const { name, owner, requestId, createdAt, keepAwakeUntil, unfinishedFork, fence, container } = this.record;
    const runtime = this.shownRuntime();
    return {
      id: this.folder.id,
      name,
      owner,
      requestId,
      createdAt: new Date(createdAt),
      size: { ...this.limits(), diskBytes: 0 },
      image: this.record.image,
      runtime: runtime.name,
      isolated: runtime.isolates,
      whyNotIsolated: runtime.isolates ? "" : (this.record.whyNotIsolated ?? ""),
      sharesHostNetwork: !fence && !container,
      fenced: Boolean(fence),
      keepAwakeUntil: keepAwakeUntil === undefined ? undefined : new Date(keepAwakeUntil),
      usedAt: this.usedAt,
      version: `${this.version}`,
      unfinishedFork,
      state: this.state(),
    };
  }

  async start(): Promise<void> {
    this.requireRecord();
    this.imageWait?.abort();
    this.setPhase({ kind: "starting", reason: "Starting the agent" });
    try {
      // Two agents must never share a home. Without a log, none has been started here.
      if (this.folder.hasLog()) await this.cleanUp();
      if (this.record.pauseReason) await this.update({ pauseReason: undefined, wakeAt: undefined }).catch(() => {});
      const runtime = await this.context.runtimes.forNextAgent(this.record, this.runtime);
      await runtime.requireHome(this.folder);
      this.runtime = runtime;
      if (runtime.image && !(await runtime.image.exists())) {
        void this.startOnceMade(runtime.image);
        return;
      }
      await this.recordIsolation();
      await this.launch();
      this.setPhase(undefined);
    } catch (error) {
      this.setPhase({ kind: "failed", reason: messageOf(explainFullDisk(error, this.folder.path)) });
    }
  }

  /** It is not stored: the next control plane tries the copy again. */
  failFork(reason: string): void {
    this.setPhase({ kind: "failed", reason });
  }

  /** Throws if the session must be confined and cannot be. */
  async runtimeForCopier(): Promise<Runtime> {
    this.requireRecord();
    return this.context.runtimes.forNextStart(this.record, this.runtime);
  }

  async finishFork(): Promise<void> {
    // The state goes straight on to the agent's start, and never shows as paused.
    this.phase = { kind: "starting", reason: "Starting the agent" };
    await this.update({ unfinishedFork: undefined }).catch((error: unknown) => {
      this.failFork(messageOf(explainFullDisk(error, this.folder.path)));
    });
    if (!this.record.unfinishedFork) await this.start();
  }

  async markPrepared(boot: string, warning: string): Promise<void> {
    if (!this.agent || bootOf(this.agent) !== boot) return;
    this.agent.warning = warning;
    this.wasNeverReady = false;
    this.markUsed();
    // If this is lost, the next control plane only asks the agent again.
    await this.folder.writeAgent(this.agent).catch(() => {});
  }

  markUsed(): void {
    this.usedAt = new Date();
    this.announceChange();
  }

  async stop(reason?: string, wakeAt?: Date): Promise<void> {
    const { agent } = this;
    this.deathReason = "";
    this.imageWait?.abort();
    if (agent) this.setPhase({ kind: "pausing" });
    try {
      if (agent) await this.endAgent(agent, reason, wakeAt);
      else await this.cleanUp();
    } finally {
      if (agent && !isAlive(agent)) this.agent = undefined;
      this.setPhase(undefined);
    }
  }

  async update(changes: Partial<SessionRecord>): Promise<void> {
    this.requireRecord();
    const record = { ...this.record, ...changes };
    await this.folder.writeRecord(record);
    this.record = record;
    this.announceChange();
  }

  /** A paused session that NETCLODE_ISOLATION would start without bubblewrap must not look isolated. */
  private shownRuntime(): Runtime {
    const isTakenAway = !this.agent && this.runtime === BUBBLEWRAP && this.context.runtimes.isBubblewrapOff;
    return isTakenAway ? UNCONFINED : this.runtime;
  }

  private limits(): { cpus: number; memoryBytes: number } {
    const { cpus = 0, memoryBytes = 0 } = this.record.container ?? {};
    return { cpus, memoryBytes };
  }

  private state(): SandboxState {
    const { agent } = this;
    if (this.damage) return { kind: "failed", reason: this.damage };
    if (this.phase) return this.phase;
    if (this.record.unfinishedFork) return { kind: "starting", reason: "Copying the home" };
    if (!agent && this.deathReason) return { kind: "paused", reason: this.deathReason };
    if (!agent) {
      const { pauseReason = "", wakeAt } = this.record;
      return { kind: "paused", reason: pauseReason, wakeAt: wakeAt === undefined ? undefined : new Date(wakeAt) };
    }
    return {
      kind: "running",
      address: { path: this.socketPath },
      boot: bootOf(agent),
      isPrepared: agent.warning !== undefined,
      reason: agent.warning ?? "",
    };
  }

  private setPhase(phase: LocalSession["phase"]): void {
    this.phase = phase;
    this.announceChange();
  }

  private announceChange(): void {
    this.version++;
    this.context.changed(this.folder.id);
  }

  /** It waits outside the session's turn, so that a pause or a delete need not wait minutes for a build. */
  private async startOnceMade(image: Image): Promise<void> {
    this.imageWait = new AbortController();
    const { signal } = this.imageWait;
    try {
      await image.make({ signal, onProgress: (reason) => this.setPhase({ kind: "starting", reason }) });
      this.context.schedule(this.folder.id, async () => {
        if (!signal.aborted) await this.start();
      });
    } catch (error) {
      if (!signal.aborted) this.setPhase({ kind: "failed", reason: messageOf(error) });
    }
  }

  private async launch(): Promise<void> {
    let started: StartedAgent;
    try {
      started = await this.runtime.startAgent({
        folder: this.folder,
        hostname: this.record.name.toLowerCase().replace(/[._]/g, "-"),
        socketPath: this.socketPath,
        key: this.context.agentKey(this.folder.id),
        size: this.limits(),
        fence: this.record.fence && (await this.context.gateway.admit(this.folder.id)),
      });
    } catch (error) {
      await this.cleanUp();
      throw (await this.explainFailedStart()) ?? error;
    }
    this.agent = started.record;
    this.adopted = undefined;
    void started.exited.then((how) => this.context.schedule(this.folder.id, () => this.onExit(started, how)));
  }

  private async endAgent(agent: AgentRecord, reason: string | undefined, wakeAt: Date | undefined): Promise<void> {
    // These are listed first: once the agent has gone, nothing ties some of its descendants to the session.
    const survivors = await this.runtime.findSurvivingProcesses(this.folder, agent);
    await this.askToStop(agent);
    await this.cleanUp([agent, ...survivors]);
    // The pause has happened, even if a full disk has no room for its reason.
    if (reason) await this.update({ pauseReason: reason, wakeAt: wakeAt?.toISOString() }).catch(() => {});
  }

  /** SIGTERM to bubblewrap would not reach the agent, whose shells must get to save their history. */
  private async askToStop(agent: AgentRecord): Promise<void> {
    const { id } = this.folder;
    const connection = connectToAgent(id, this.context.agentKey(id), { path: this.socketPath });
    try {
      await connection.call(AgentService.method.stop, {}, { signal: AbortSignal.timeout(STOP_TIMEOUT_MS) });
    } catch {
      return;
    } finally {
      connection.close();
    }
    await endsWithin(agent, EXIT_GRACE_MS);
  }

  /** Ends every process of the session. agent.json goes last, so that after a crash the next start does this again. */
  private async cleanUp(known: ProcessIdentity[] = []): Promise<void> {
    await killAll(known, async () => [
      ...(await findLaunched(this.folder)),
      ...(await this.runtime.findSurvivingProcesses(this.folder)),
    ]);
    await this.runtime.endSandbox?.(this.folder);
    await this.recordIsolation();
    removeAgentSocket(this.socketPath);
    if (this.record.fence) await this.context.gateway.release(this.folder.id);
    await this.folder.writeAgent(undefined);
  }

  private cleanUpLater(): void {
    this.context.schedule(this.folder.id, async () => {
      if (!this.agent) await this.cleanUp();
    });
  }

  /** If the record cannot be written, the sandbox's files still show that the session was isolated. */
  private async recordIsolation(): Promise<void> {
    if (!this.runtime.isolates) await this.folder.removeSandboxFiles();
    if (this.record.isolated === this.runtime.isolates) return;
    // The first release stored neither `isolated` nor `id`, so both are added together.
    await this.update({ id: this.folder.id, isolated: this.runtime.isolates }).catch(() => {});
  }

  private explainFailedStart(): Promise<NetclodeError | undefined> {
    return this.context.runtimes.explainFailedStart(this.record, this.runtime);
  }

  private async onExit({ record, lastError }: StartedAgent, how: string): Promise<void> {
    if (this.agent !== record) return;
    // An agent that was never ready would only die again, so that is a failure and not a pause.
    if (record.warning === undefined) {
      const fault = (await this.explainFailedStart()) ?? `The agent ${how} as it started: ${lastError()}`;
      this.phase = { kind: "failed", reason: messageOf(fault) };
    }
    this.onGone(how);
  }

  /**
   * Polls an adopted agent. It does so often at first, since the earlier control plane may have been killed in the
   * middle of a pause.
   */
  private async watchAdopted(): Promise<void> {
    const since = Date.now();
    while (this.agent && this.adopted) {
      await sleep(Math.min(MAX_CHECK_MS, MIN_CHECK_MS + (Date.now() - since) / 4), this.context.closed);
      this.checkAdopted();
    }
  }

  private checkAdopted(): void {
    if (this.agent && this.adopted && !this.phase && !isAlive(this.adopted)) this.onGone(UNKNOWN_END);
  }

  private onGone(how: string): void {
    this.agent = undefined;
    this.deathReason = `Its agent ${how}.`;
    this.context.log.warn({ session: this.folder.id, reason: how }, "agent ended");
    this.cleanUpLater();
    this.announceChange();
  }

  private requireRecord(): void {
    if (this.damage) throw new NetclodeError("session-failed", this.damage);
  }
}

function bootOf({ pid, started }: AgentRecord): string {
  return `${pid}@${started}`;
}
