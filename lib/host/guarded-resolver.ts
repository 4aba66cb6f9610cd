// Resolves a host that a user has named, and refuses it unless the policy allows every one of its addresses.
import type { LookupAddress } from "node:dns";
import { lookup } from "node:dns/promises";
import type { LookupFunction } from "node:net";
import { NetclodeError } from "#lib/base/errors.js";
import { withoutBrackets } from "#lib/network/target.js";
import type { AddressPolicy } from "./address-policy.js";

const MAX_PENDING_LOOKUPS = 256;

export class GuardedResolver {
  /** The system's resolver cannot be interrupted, so all who ask for a slow name share one lookup. */
  private readonly pending = new Map<string, Promise<LookupAddress[]>>();

  /** `advice` ends a refusal, and says how the address could be allowed. */
  constructor(
    readonly policy: AddressPolicy,
    private readonly advice: string,
  ) {}

  /**
   * Takes a URL's `hostname`, and fails with "forbidden" for one that is not allowed. Dial only what this returns, by
   * way of `lookupGiving`, since a second lookup could give other addresses.
   */
  async resolve(hostname: string): Promise<LookupAddress[]> {
    const host = withoutBrackets(hostname);
    const addresses = await this.lookUp(host);
    const refused = addresses.find(({ address }) => !this.policy.allows(address))?.address;
    if (refused === undefined) return addresses;
    const subject = refused === host ? host : `${host} leads to ${refused}, which`;
    throw new NetclodeError("forbidden", `${subject} is not a public address. ${this.advice}`);
  }

  private lookUp(host: string): Promise<LookupAddress[]> {
    const running = this.pending.get(host);
    if (running) return running;
    if (this.pending.size >= MAX_PENDING_LOOKUPS) {
      throw new NetclodeError("limit", `${MAX_PENDING_LOOKUPS} names are being looked up, which is the limit.`);
    }
    const started = lookup(host, { all: true }).finally(() => this.pending.delete(host));
    this.pending.set(host, started);
    return started;
  }
}

/** The `lookup` option for a connection that may dial only `addresses`. It needs `autoSelectFamily` to be set too. */
export function lookupGiving(addresses: LookupAddress[]): LookupFunction {
  // Node's sockets are not ready for an answer in the tick in which they ask.
  return (_host, _options, callback) => setImmediate(callback, null, addresses);
}
