// The rules and placeholders of fenced sessions, which the gateway reads.
import { NetclodeError } from "#lib/base/errors.js";
import { POLICY_RECORDS, type Policy, type Visit } from "#lib/gateway/records.js";
import type { Logger } from "#lib/host/logger.js";
import { addRules, type Rule } from "#lib/network/rules.js";
import type { Backend } from "../backends/backend.js";
import { putInForce } from "../backends/gateways.js";
import type { Fence, Sandbox } from "../backends/sandboxes.js";
import type { Secrets } from "./secrets.js";

export class Policies {
  constructor(
    private readonly backend: Backend,
    private readonly secrets: Secrets,
    private readonly log: Logger,
  ) {}

  /**
   * The policy of a fenced session, from the storage. It is made from the setup when it is first needed, since the
   * setup is stored together with the session, and no crash can come between the two.
   */
  async of({ id, name, owner }: Sandbox): Promise<Policy> {
    const records = await this.backend.records.open(POLICY_RECORDS);
    const stored = await records.fetch(id);
    if (stored) return stored;
    // A setup that has been lost allows nothing.
    const { rules, secrets: names } = (await this.backend.sandboxes.readSetup(id)).fence ?? { rules: [], secrets: [] };
    const secrets = await Promise.all(
      names.map(async (secret) => ({ name: secret, placeholder: await this.secrets.newPlaceholder(owner, secret) })),
    );
    await records.add({ id, name, owner, rules, secrets });
    const added = await records.find(id);
    if (added) return added;
    throw new NetclodeError("failed", `The network rules of session ${name} are damaged, or of a newer netclode.`);
  }

  /** The session's secrets, with the hosts that they have now. One that has been deleted has none. */
  secretsOf({ owner, secrets }: Policy): Promise<{ name: string; placeholder: string; hosts: string[] }[]> {
    return Promise.all(
      secrets.map(async (secret) => ({ ...secret, hosts: (await this.secrets.find(owner, secret.name))?.hosts ?? [] })),
    );
  }

  /** What a fork takes over. A secret stays with its owner, so an admin's fork of another's session gets none. */
  async inheritedFrom(source: Sandbox, forkOwner: string): Promise<Fence | undefined> {
    if (!source.fenced) return undefined;
    const policy = await this.of(source);
    const secrets = source.owner === forkOwner ? await this.secretsOf(policy) : [];
    return { rules: policy.rules, secrets: secrets.filter(({ hosts }) => hosts.length > 0).map(({ name }) => name) };
  }

  /** When it returns, the rules are in force. */
  async add(sandbox: Sandbox, rules: Rule[], user: string): Promise<Policy> {
    const { id, name } = requireFenced(sandbox);
    await this.of(sandbox);
    // Otherwise a policy that was lost would come back with the first rules, and allow what has been denied since.
    await this.backend.sandboxes.forgetFirstRules(id);
    const records = await this.backend.records.open(POLICY_RECORDS);
    const policy = await records.update(id, (before) => ({ ...before, rules: addRules(before.rules, rules) }));
    if (!policy) throw new NetclodeError("session-not-found", `Session ${name} was deleted.`);
    await putInForce(this.backend.gateways, { session: id });
    this.log.info({ session: id, user, rules }, "network rules added");
    return policy;
  }

  async visits(sandbox: Sandbox): Promise<Visit[]> {
    const { id } = requireFenced(sandbox);
    await this.backend.gateways.refresh({ session: id });
    return this.backend.gateways.readVisits(id);
  }
}

function requireFenced(sandbox: Sandbox): Sandbox {
  if (sandbox.fenced) return sandbox;
  const { name } = sandbox;
  throw new NetclodeError(
    "conflict",
    `Session ${name} was made without --allow or --secret, so it does not go through the gateway, and cannot be fenced now. Make a fenced copy with \`netclode shell --fork ${name} --allow HOST\`.`,
  );
}
