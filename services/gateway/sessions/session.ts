// One fenced session as the gateway sees it: what it may reach, its secrets, its connections and its log.
import { NetclodeError } from "#lib/base/errors.js";
import { KeyedSemaphore } from "#lib/base/keyed-semaphore.js";
import { type Policy, secretId } from "#lib/gateway/records.js";
import type { Logger } from "#lib/host/logger.js";
import { patternFor } from "#lib/network/host-patterns.js";
import { allowsTarget, ruleFinder } from "#lib/network/rules.js";
import { formatTarget, type Target } from "#lib/network/target.js";
import type { Store } from "../backends/store.js";
import type { Swap } from "../proxy/headers.js";
import { Visits } from "./visits.js";

/** The system's resolver has few threads, so one session's slow names must not take them all. */
const LOOKUPS_AT_ONCE = 4;

/** How often each of these has happened, in all sessions together. */
export type Counts = Record<"allowed" | "refused" | "limited" | "failed" | "swapped", number>;

/** What a session does with each of its connections. */
export interface OpenConnection {
  /** Ends the connection unless the session's present rules would let it be made again. */
  recheck(): void;
  /** For a gateway that is stopping. It is called about once a second. */
  endIfIdle(): void;
  end(): void;
}

export class Session {
  readonly connections = new Set<OpenConnection>();
  readonly visits: Visits;
  readonly lookups = new KeyedSemaphore(LOOKUPS_AT_ONCE);
  private findRule = ruleFinder([]);
  /** The records that are in force, as JSON. */
  private applied = "";
  /** Those that their owner still has. */
  private secrets: (Swap & { hosts: string[] })[] = [];

  constructor(
    private policy: Policy,
    private readonly store: Store,
    readonly counts: Counts,
    private readonly log: Logger,
  ) {
    this.visits = new Visits(policy.id, store, log);
    this.apply(policy);
  }

  get owner(): string {
    return this.policy.owner;
  }

  /** It is called for every session at each change, so it does little unless this one's records differ. */
  apply(policy: Policy): void {
    const records = policy.secrets.map(({ name }) => this.store.secret(secretId(policy.owner, name)));
    const json = JSON.stringify([policy, records]);
    if (json === this.applied) return;
    this.applied = json;
    this.policy = policy;
    this.findRule = ruleFinder(policy.rules);
    this.secrets = policy.secrets.flatMap(({ name, placeholder }, at) => {
      const secret = records[at];
      if (secret?.owner !== policy.owner || secret.name !== name) return [];
      const value = this.store.key.unseal(secret);
      if (value === undefined) this.log.warn({ secret: name }, "secret cannot be decrypted");
      return value === undefined ? [] : [{ placeholder, value, hosts: secret.hosts }];
    });
    for (const connection of this.connections) connection.recheck();
  }

  /** For a session that has been deleted. */
  end(): void {
    for (const connection of this.connections) connection.end();
  }

  allows(target: Target): boolean {
    return this.findRule(target)?.allowed ?? this.swapsFor(target).length > 0;
  }

  /** Whether the user has said no, as opposed to nothing. */
  denies(target: Target): boolean {
    return this.findRule(target)?.allowed === false;
  }

  /** The secrets that may go to this target. */
  swapsFor(target: Target): Swap[] {
    return this.secrets.filter(({ hosts }) => allowsTarget(hosts, target));
  }

  /** The error for a target that the session may not reach. */
  refusalOf(target: Target): NetclodeError {
    const why = this.denies(target) ? "has been denied" : "is not allowed";
    // An IPv6 address has brackets, which a shell would take for a pattern.
    const host = patternFor(target).replace(/^\[.*/, "'$&'");
    return new NetclodeError(
      "forbidden",
      `${formatTarget(target)} ${why} in this session. To allow it, run this outside the session: netclode network allow ${this.policy.name} ${host}`,
    );
  }

  note(target: Target, allowed: boolean): void {
    this.counts[allowed ? "allowed" : "refused"]++;
    this.visits.add(target, allowed);
  }
}
