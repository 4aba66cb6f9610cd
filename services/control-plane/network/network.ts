// The parts of the control plane that deal with secrets and fenced sessions.
import { messageOf } from "#lib/base/errors.js";
import { POLICY_RECORDS, VISIT_RECORDS } from "#lib/gateway/records.js";
import type { Logger } from "#lib/host/logger.js";
import { refuseVariablesOverSecrets } from "#lib/network/secret-rules.js";
import { Action } from "#proto/netclode/v1/access_pb.js";
import type { Agents } from "../agents/agents.js";
import { requireAllowed } from "../auth/permissions.js";
import type { Principal } from "../auth/principal.js";
import type { Backend } from "../backends/backend.js";
import type { Setup } from "../backends/sandboxes.js";
import { removeRecordsOfDeletedSessions } from "../sessions/session-records.js";
import { type FenceRequest, newFence } from "./fence-request.js";
import { FencedAgents } from "./fenced-agents.js";
import { Policies } from "./policies.js";
import { Secrets } from "./secrets.js";

/** Its records are opened on first use, so that a damaged one stops only fenced sessions. */
export class Network {
  readonly secrets: Secrets;
  readonly policies: Policies;
  readonly agents: FencedAgents;

  constructor(
    readonly backend: Backend,
    agents: Agents,
    private readonly log: Logger,
  ) {
    this.secrets = new Secrets(backend, log);
    this.policies = new Policies(backend, this.secrets, log);
    this.agents = new FencedAgents(backend, this.policies, agents, log);
  }

  /** Adds what the caller asks for to a new session's setup. For a fork, that has its source's fence already. */
  async withFence(principal: Principal, setup: Setup, asked: FenceRequest): Promise<Setup> {
    const fence = newFence(this.backend.gateways, asked, setup.fence);
    if (!fence) return setup;
    if (fence.secrets.length > 0) requireAllowed({ principal, action: Action.MANAGE_SECRETS });
    refuseVariablesOverSecrets(fence.secrets, setup.env);
    await this.backend.gateways.requireFence();
    for (const name of fence.secrets) await this.secrets.require(principal.user, name);
    return { ...setup, fence };
  }

  /** The leader's work. */
  lead(signal: AbortSignal): void {
    const { records, sandboxes } = this.backend;
    const tidy = async (): Promise<void> => {
      removeRecordsOfDeletedSessions(await records.open(POLICY_RECORDS), sandboxes, this.log, signal);
      removeRecordsOfDeletedSessions(await records.open(VISIT_RECORDS), sandboxes, this.log, signal);
    };
    tidy().catch((error: unknown) => this.log.warn({ reason: messageOf(error) }, "cannot read the network's records"));
    this.agents.renewAll(signal).catch(() => {});
  }
}
