// Knows whether a session has work on its projects that was never pulled, even while the session is paused.
//
// Only an agent can look. So the agent is asked just before each pause, and its answer is stored. When an agent says
// that it has a project, the leader stores "uncertain", which is what remains if the session stops in any other way.
import * as v from "valibot";
import { hasReason, messageOf } from "#lib/base/errors.js";
import { printable } from "#lib/base/printable.js";
import type { Logger } from "#lib/host/logger.js";
import type { Records, RecordType } from "#lib/records/records.js";
import { AgentService } from "#proto/netclode/v1/agent_pb.js";
import type { Agents } from "../agents/agents.js";
import type { SessionEventListener } from "../agents/all-agent-events.js";
import type { RecordStore } from "../backends/records.js";
import { isRunning, type RunningSandbox, type Sandbox, type Sandboxes } from "../backends/sandboxes.js";
import { removeRecordsOfDeletedSessions } from "../sessions/session-records.js";

/** A pause or a question waits this long for the agent. git looks at 100,000 files in about a second. */
const ANSWER_MS = 5_000;
/** These bound what an agent can have stored. */
const MAX_NAMES = 20;
const MAX_NAME_LENGTH = 100;

export interface Finding {
  projects: string[];
  isUncertain: boolean;
}

interface FindingRecord extends Finding {
  /** The session's id. A session without a project has no record. */
  id: string;
  /** The boot of the agent that this is about. */
  boot: string;
}

const FINDINGS: RecordType<FindingRecord> = {
  name: "unpulled",
  version: 1,
  schema: v.object({ id: v.string(), boot: v.string(), projects: v.array(v.string()), isUncertain: v.boolean() }),
};

const NONE: Finding = { projects: [], isUncertain: false };
const UNCERTAIN: Finding = { projects: [], isUncertain: true };

interface Parts {
  sandboxes: Sandboxes;
  agents: Agents;
  log: Logger;
}

export class UnpulledWork {
  private constructor(
    private readonly records: Records<FindingRecord>,
    private readonly parts: Parts,
  ) {}

  static async open(store: RecordStore, parts: Parts): Promise<UnpulledWork> {
    return new UnpulledWork(await store.open(FINDINGS), parts);
  }

  /** Asks the agent if there is one, and otherwise gives what was stored. It resumes nothing. */
  async find(known: Sandbox): Promise<Finding> {
    // Another replica may have paused or resumed it just now.
    const sandbox = await this.parts.sandboxes.refresh(known.id, known.owner);
    if (!isReady(sandbox)) return (await this.records.find(known.id)) ?? NONE;
    try {
      return (await this.ask(sandbox)) ?? NONE;
    } catch {
      return (await this.records.find(known.id)) ? UNCERTAIN : NONE;
    }
  }

  /** It never throws, since nothing here may keep a session from pausing. */
  async beforePause(sandbox: Sandbox): Promise<void> {
    if (!isReady(sandbox)) return;
    const { id, state } = sandbox;
    try {
      const finding = await this.ask(sandbox);
      if (finding) await this.store(id, () => ({ id, boot: state.boot, ...finding }));
    } catch (error) {
      this.logFailure(id, error);
    }
  }

  /** Runs on the leader until `signal` aborts. Give the result to `followAllAgents`. */
  lead(signal: AbortSignal): SessionEventListener {
    removeRecordsOfDeletedSessions(this.records, this.parts.sandboxes, this.parts.log, signal);
    /** The streams on which the event has come. One write is enough for each, however often an agent sends it. */
    const heard = new WeakSet<RunningSandbox>();
    return {
      onEvent: (sandbox, event) => {
        if (event.case !== "hasProject" || heard.has(sandbox)) return;
        heard.add(sandbox);
        const { id, state } = sandbox;
        // A record of this boot may be the answer from before a pause, which is newer than the event.
        const change = (stored?: FindingRecord): FindingRecord =>
          stored?.boot === state.boot ? stored : { id, boot: state.boot, ...UNCERTAIN };
        this.store(id, change).catch((error: unknown) => this.logFailure(id, error));
      },
    };
  }

  /** Undefined if the session has no project. */
  private async ask(sandbox: RunningSandbox): Promise<Finding | undefined> {
    try {
      const signal = AbortSignal.timeout(ANSWER_MS);
      const connection = this.parts.agents.connectionTo(sandbox);
      const { work } = await connection.call(AgentService.method.findUnpulledWork, {}, { signal });
      if (!work) return undefined;
      const projects = work.projects.slice(0, MAX_NAMES).map((name) => printable(name, MAX_NAME_LENGTH));
      return { projects, isUncertain: work.isUncertain };
    } catch (error) {
      if (hasReason(error, "unsupported")) return undefined;
      throw error;
    }
  }

  private async store(id: string, change: (stored?: FindingRecord) => FindingRecord): Promise<void> {
    if (await this.records.update(id, change)) return;
    await this.records.add(change());
    // If another replica has added one at the same moment, that one has stayed.
    await this.records.update(id, change);
  }

  private logFailure(session: string, error: unknown): void {
    this.parts.log.warn({ session, reason: messageOf(error) }, "unpulled work not stored");
  }
}

function isReady(sandbox: Sandbox | undefined): sandbox is RunningSandbox {
  return isRunning(sandbox) && sandbox.state.isPrepared;
}
