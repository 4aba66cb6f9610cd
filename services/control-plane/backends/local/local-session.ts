// One local session: its record, its agent, and the state derived from the two.
import { rm } from "node:fs/promises";
import { join } from "node:path";
import { hasReason, messageOf, NetclodeError } from "../../../../proto/errors.js";
import { AgentService } from "../../../../proto/netclode/v1/agent_pb.js";
import type { Logger } from "../../../../proto/node/logger.js";
import { isAlive } from "../../../../proto/node/process-identity.js";
import { connectToAgent } from "../../agents/agents.js";
import { sessionKey } from "../../agents/session-key.js";
import type { Sandbox, SandboxState } from "../../sessions/backend.js";
import { endAgent, lastLogLine, startAgent } from "./agent-process.js";
import type { AgentRecord, SessionFolder, SessionRecord } from "./session-folder.js";

/** The agent gives its shells less than this to save their history. */
const STOP_TIMEOUT_MS = 5_000;
const EXIT_GRACE_MS = 1_000;

export interface SessionHost {
  runtimeDir: string;
  masterKey: Uint8Array;
  log: Logger;
  /** Whether the next agent runs under bubblewrap. Throws where that is required and impossible. */
  shouldIsolate(): Promise<boolean>;
  changed(id: string): void;
}

/** Its methods that write must be called one at a time. */
export class LocalSession {
  private agent: AgentRecord | undefined;
  /** What is being done to the session, or why its last start failed. */
  private phase: Extract<SandboxState, { kind: "starting" | "pausing" | "failed" }> | undefined;
  /** Why the last agent ended unasked. */
  private death = "";
  private isAdopted = true;
  private wasIsolated = true;
  private version = 0;
  private readonly socketPath: string;

  constructor(
    private readonly folder: SessionFolder,
    public record: SessionRecord,
    private readonly host: SessionHost,
    /** Why the record cannot be read. Such a session can only be listed and deleted. */
    private readonly damage?: string,
  ) {
    this.socketPath = join(host.runtimeDir, `${folder.id}.sock`);
  }

  /** Reads a session that an earlier control plane left, whose agent may still be running. */
  static load(folder: SessionFolder, host: SessionHost): LocalSession {
    let session: LocalSession;
    try {
      session = new LocalSession(folder, folder.readRecord(), host);
    } catch (error) {
      const record = {
        name: folder.id,
        owner: "",
        requestId: "",
        createdAt: new Date(0).toISOString(),
        env: [],
        repos: [],
      };
      const remedy = hasReason(error, "unsupported")
        ? ""
        : ` Its files are safe in ${folder.home}; mend the record and restart the server, or delete the session.`;
      session = new LocalSession(folder, record, host, messageOf(error) + remedy);
      host.log.warn({ session: folder.id, reason: messageOf(error) }, "session record unreadable");
    }
    try {
      session.agent = folder.readAgent();
    } catch (error) {
      host.log.warn({ session: folder.id, reason: messageOf(error) }, "agent record unreadable");
    }
    return session;
  }

  describe(): Sandbox {
    // An agent that another control plane started is no child of this one, so its end is noticed only by looking.
    if (this.agent && this.isAdopted && !this.phase && !isAlive(this.agent))
      this.onGone("ended unexpectedly, or the machine restarted");
    const { name, owner, requestId, createdAt, keepAwakeUntil } = this.record;
    return {
      id: this.folder.id,
      name,
      owner,
      requestId,
      createdAt: new Date(createdAt),
      size: { cpus: 0, memoryBytes: 0, diskBytes: 0 },
      isolated: this.agent?.isolated ?? this.wasIsolated,
      sharesHostNetwork: true,
      keepAwakeUntil: keepAwakeUntil === undefined ? undefined : new Date(keepAwakeUntil),
      version: `${this.version}`,
      state: this.state(),
    };
  }

  async start(): Promise<void> {
    this.requireRecord();
    this.enter({ kind: "starting", reason: "Starting the agent" });
    try {
      if (this.record.pauseReason) await this.update({ pauseReason: undefined }).catch(() => {});
      this.wasIsolated = await this.host.shouldIsolate();
      const agent: AgentRecord = await startAgent({
        folder: this.folder,
        hostname: this.record.name.toLowerCase().replace(/[._]/g, "-"),
        socketPath: this.socketPath,
        key: sessionKey(this.host.masterKey, this.folder.id),
        isolated: this.wasIsolated,
        onExit: (how) => void this.onExit(agent, how),
      });
      this.agent = agent;
      this.isAdopted = false;
      this.enter(undefined);
    } catch (error) {
      this.enter({ kind: "failed", reason: messageOf(error) });
    }
  }

  async markPrepared(boot: string, warning: string): Promise<void> {
    if (!this.agent || bootOf(this.agent) !== boot) return;
    this.agent.warning = warning;
    this.enter(this.phase);
    // If this is lost, the next control plane only asks the agent again.
    await this.folder.writeAgent(this.agent).catch(() => {});
  }

  async stop(reason?: string): Promise<void> {
    const { agent } = this;
    this.death = "";
    if (!agent) return this.enter(undefined);
    this.enter({ kind: "pausing" });
    try {
      // SIGTERM to bubblewrap would not reach the agent, whose shells must get to save their history.
      await endAgent(agent, (await this.askToStop()) ? EXIT_GRACE_MS : 0);
      this.agent = undefined;
      await this.folder.writeAgent(undefined);
      await rm(this.socketPath, { force: true });
      if (reason) await this.update({ pauseReason: reason });
    } finally {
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

  async remove(): Promise<void> {
    await this.stop();
    await this.folder.remove();
    await rm(this.socketPath, { force: true });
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

  private async askToStop(): Promise<boolean> {
    const connection = connectToAgent(this.host.masterKey, this.folder.id, { path: this.socketPath });
    try {
      await connection.call(AgentService.method.stop, {}, { signal: AbortSignal.timeout(STOP_TIMEOUT_MS) });
      return true;
    } catch {
      return false;
    } finally {
      connection.close();
    }
  }

  private async onExit(agent: AgentRecord, how: string): Promise<void> {
    // An agent that was never ready would only die again, so that is a failure and not a pause.
    const failure = agent.warning === undefined ? await lastLogLine(this.folder) : undefined;
    if (this.agent !== agent || this.phase) return;
    if (failure) this.phase = { kind: "failed", reason: `The agent ${how} as it started: ${failure}` };
    this.onGone(how);
  }

  private onGone(how: string): void {
    this.agent = undefined;
    this.death = `Its agent ${how}.`;
    this.host.log.warn({ session: this.folder.id, reason: how }, "agent ended");
    this.enter(this.phase);
  }

  private requireRecord(): void {
    if (this.damage) throw new NetclodeError("session-failed", this.damage);
  }
}

function bootOf({ pid, started }: AgentRecord): string {
  return `${pid}@${started}`;
}
