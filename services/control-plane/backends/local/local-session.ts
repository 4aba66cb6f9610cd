// One local session: its record, its agent, and the state derived from the two.
import { join } from "node:path";
import { messageOf, NetclodeError } from "../../../../lib/base/errors.js";
import { sleep } from "../../../../lib/base/waiting.js";
import { explainFullDisk } from "../../../../lib/host/disk-full.js";
import type { Logger } from "../../../../lib/host/logger.js";
import { endsWithin, isAlive, type ProcessIdentity } from "../../../../lib/host/process-identity.js";
import { AgentService } from "../../../../proto/netclode/v1/agent_pb.js";
import { connectToAgent } from "../../agents/agents.js";
import { sessionKey } from "../../agents/session-key.js";
import type { Sandbox, SandboxState } from "../sandboxes.js";
import { removeAgentSocket, type StartedAgent, startAgent } from "./runtimes/agent-process.js";
import type { Isolation } from "./runtimes/runtime-chooser.js";
import type { AgentRecord, SessionFolder, SessionRecord } from "./session-folder.js";
import { findProcesses, findSurvivors, killAll, type Launched } from "./session-processes.js";
import type { StoredSession } from "./stored-sessions.js";

/** The agent gives its shells less than this to save their history. */
const STOP_TIMEOUT_MS = 5_000;
const EXIT_GRACE_MS = 1_000;
const MIN_CHECK_MS = 50;
const MAX_CHECK_MS = 5_000;
const ENDED_UNSEEN = "ended unexpectedly, or the machine restarted";

export interface SessionHost {
  runtimeDir: string;
  masterKey: Uint8Array;
  isolation: Isolation;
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
  /** Known only to the control plane that made it. Any later one takes the session to hold work. */
  wasNeverReady = false;
  private readonly damage: string | undefined;
  private wasIsolated: boolean;
  private agent: AgentRecord | undefined;
  /** The agent's process, if another control plane started it. Its end is then noticed only by looking. */
  private adopted: ProcessIdentity | undefined;
  /** What is being done to the session, or why its last start failed. */
  private phase: Extract<SandboxState, { kind: "starting" | "pausing" | "failed" }> | undefined;
  /** Why the last agent ended unasked. */
  private death = "";
  private usedAt: Date | undefined;
  private version = 0;
  private readonly socketPath: string;

  constructor(
    stored: StoredSession,
    private readonly host: SessionHost,
  ) {
    this.record = stored.record;
    this.folder = stored.folder;
    this.damage = stored.damage;
    this.wasIsolated = stored.wasIsolated;
    this.socketPath = join(host.runtimeDir, `${this.folder.id}.sock`);
  }

  /** Takes over the agent that an earlier control plane left running, and ends whatever else it left. */
  adopt(recorded: AgentRecord | undefined, launched: Launched[]): void {
    const { agent, strays } = findSurvivors(this.folder, recorded, launched);
    if (!agent) {
      if (recorded) this.onGone(ENDED_UNSEEN);
      else if (strays.length > 0) this.clearUpLater();
      return;
    }
    this.agent = agent.record;
    this.adopted = agent.process;
    this.wasIsolated = agent.record.isolated;
    this.host.schedule(this.folder.id, async () => {
      await killAll(strays);
      if (agent.record !== recorded && !this.damage) await this.folder.writeAgent(agent.record);
    });
    this.watchAdopted().catch(() => {});
  }

  describe(): Sandbox {
    this.checkAdopted();
    const { name, owner, requestId, createdAt, keepAwakeUntil } = this.record;
    return {
      id: this.folder.id,
      name,
      owner,
      requestId,
      createdAt: new Date(createdAt),
      size: { cpus: 0, memoryBytes: 0, diskBytes: 0 },
      isolated: this.agent?.isolated ?? (this.wasIsolated && this.host.isolation.mode !== "off"),
      sharesHostNetwork: true,
      keepAwakeUntil: keepAwakeUntil === undefined ? undefined : new Date(keepAwakeUntil),
      usedAt: this.usedAt,
      version: `${this.version}`,
      state: this.state(),
    };
  }

  async start(): Promise<void> {
    this.requireRecord();
    this.enter({ kind: "starting", reason: "Starting the agent" });
    try {
      this.folder.requireHome();
      // Two agents must never share a home. Without a log, none has been started here.
      if (this.folder.hasLog()) await this.clearUp();
      if (this.record.pauseReason) await this.update({ pauseReason: undefined }).catch(() => {});
      this.wasIsolated = await this.host.isolation.decide(this.record.name, this.wasIsolated);
      await this.recordIsolation();
      await this.launch();
      this.enter(undefined);
    } catch (error) {
      this.enter({ kind: "failed", reason: messageOf(explainFullDisk(error, this.folder.path)) });
    }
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
    this.enter(this.phase);
  }

  async stop(reason?: string): Promise<void> {
    const { agent } = this;
    this.death = "";
    if (agent) this.enter({ kind: "pausing" });
    try {
      // Once the agent has gone, nothing ties some of its descendants to the session.
      const known = agent?.isolated === false ? await findProcesses(this.folder, false, agent) : [];
      if (agent) await this.askToStop(agent);
      await this.clearUp(agent ? [agent, ...known] : []);
      // The pause has happened, even if a full disk has no room for its reason.
      if (agent && reason) await this.update({ pauseReason: reason }).catch(() => {});
    } finally {
      if (agent && !isAlive(agent)) this.agent = undefined;
      this.enter(undefined);
    }
  }

  async update(changes: Partial<SessionRecord>): Promise<void> {
    this.requireRecord();
    const record = { ...this.record, ...changes };
    await this.folder.writeRecord(record);
    this.record = record;
    this.enter(this.phase);
  }

  private state(): SandboxState {
    const { agent } = this;
    if (this.damage) return { kind: "failed", reason: this.damage };
    if (this.phase) return this.phase;
    if (!agent) return { kind: "paused", reason: this.death || (this.record.pauseReason ?? "") };
    return {
      kind: "running",
      address: { path: this.socketPath },
      boot: bootOf(agent),
      isPrepared: agent.warning !== undefined,
      reason: agent.warning ?? "",
    };
  }

  private enter(phase: LocalSession["phase"]): void {
    this.phase = phase;
    this.version++;
    this.host.changed(this.folder.id);
  }

  private async launch(): Promise<void> {
    let started: StartedAgent;
    try {
      started = await startAgent({
        folder: this.folder,
        hostname: this.record.name.toLowerCase().replace(/[._]/g, "-"),
        socketPath: this.socketPath,
        key: sessionKey(this.host.masterKey, this.folder.id),
        isolated: this.wasIsolated,
      });
    } catch (error) {
      await this.clearUp();
      throw (await this.findSandboxFault()) ?? error;
    }
    this.agent = started.record;
    this.adopted = undefined;
    void started.exited.then((how) => this.host.schedule(this.folder.id, () => this.onExit(started, how)));
  }

  /** SIGTERM to bubblewrap would not reach the agent, whose shells must get to save their history. */
  private async askToStop(agent: AgentRecord): Promise<void> {
    const connection = connectToAgent(this.host.masterKey, this.folder.id, { path: this.socketPath });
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
  private async clearUp(known: ProcessIdentity[] = []): Promise<void> {
    await killAll(known, () => findProcesses(this.folder, this.wasIsolated));
    await this.recordIsolation();
    removeAgentSocket(this.socketPath);
    await this.folder.writeAgent(undefined);
  }

  private clearUpLater(): void {
    this.host.schedule(this.folder.id, async () => {
      if (!this.agent) await this.clearUp();
    });
  }

  /** If the record cannot be written, the sandbox's files still show that the session was isolated. */
  private async recordIsolation(): Promise<void> {
    if (!this.wasIsolated) await this.folder.removeSandboxFiles();
    if (this.record.isolated === this.wasIsolated) return;
    // A record that lacks one of these fields lacks the other too.
    await this.update({ id: this.folder.id, isolated: this.wasIsolated }).catch(() => {});
  }

  /** After a failed start: the error to report if bubblewrap itself has stopped working. */
  private async findSandboxFault(): Promise<unknown> {
    if (!this.wasIsolated) return undefined;
    return this.host.isolation.checkAgain(this.record.name).catch((error: unknown) => error);
  }

  private async onExit({ record, lastError }: StartedAgent, how: string): Promise<void> {
    if (this.agent !== record) return;
    // An agent that was never ready would only die again, so that is a failure and not a pause.
    if (record.warning === undefined) {
      const fault = (await this.findSandboxFault()) ?? `The agent ${how} as it started: ${lastError()}`;
      this.phase = { kind: "failed", reason: messageOf(fault) };
    }
    this.onGone(how);
  }

  /** It looks often at first, since the earlier control plane may have been killed in the middle of a pause. */
  private async watchAdopted(): Promise<void> {
    const since = Date.now();
    while (this.agent && this.adopted) {
      await sleep(Math.min(MAX_CHECK_MS, MIN_CHECK_MS + (Date.now() - since) / 4), this.host.closed);
      this.checkAdopted();
    }
  }

  private checkAdopted(): void {
    if (this.agent && this.adopted && !this.phase && !isAlive(this.adopted)) this.onGone(ENDED_UNSEEN);
  }

  private onGone(how: string): void {
    this.agent = undefined;
    this.death = `Its agent ${how}.`;
    this.host.log.warn({ session: this.folder.id, reason: how }, "agent ended");
    this.clearUpLater();
    this.enter(this.phase);
  }

  private requireRecord(): void {
    if (this.damage) throw new NetclodeError("session-failed", this.damage);
  }
}

function bootOf({ pid, started }: AgentRecord): string {
  return `${pid}@${started}`;
}
