// Checks what a user asks of a session's network, and works out the rules and secrets that a new session starts with.
import { NetclodeError } from "#lib/base/errors.js";
import { EVERY_HOST, NO_HOSTS, readHostPattern, splitHosts } from "#lib/network/host-patterns.js";
import { addRules, MAX_RULES, type Rule } from "#lib/network/rules.js";
import { HOST_MACHINE } from "#lib/network/target.js";
import type { Gateways } from "../backends/gateways.js";
import type { Fence } from "../backends/sandboxes.js";

const MAX_SECRETS_PER_SESSION = 32;

/** As they were typed. */
export interface FenceRequest {
  allow: string[];
  secrets: string[];
}

/** `inherited` is a fork's source's. Undefined if the session is not to be fenced. */
export function newFence(gateways: Gateways, asked: FenceRequest, inherited: Fence | undefined): Fence | undefined {
  if (!inherited && asked.allow.length === 0 && asked.secrets.length === 0) return undefined;
  const secrets = [...new Set([...(inherited?.secrets ?? []), ...asked.secrets])];
  if (secrets.length > MAX_SECRETS_PER_SESSION) {
    throw new NetclodeError("limit", `A session may have ${MAX_SECRETS_PER_SESSION} secrets.`);
  }
  const hosts = splitHosts(asked.allow);
  if (hosts.length === 0) return { secrets, rules: inherited?.rules ?? [{ host: EVERY_HOST, allowed: true }] };
  if (hosts.every((host) => host.toLowerCase() === NO_HOSTS)) return { secrets, rules: [] };
  const typed = hosts.map((host) => ({ host, allowed: true }));
  return { secrets, rules: addRules([], readRules(gateways, typed)) };
}

/** Returns the rules as they are stored. */
export function readRules(gateways: Gateways, typed: Rule[]): Rule[] {
  const split = typed.flatMap(({ host, allowed }) => splitHosts([host]).map((word) => ({ host: word, allowed })));
  if (split.length > MAX_RULES) throw new NetclodeError("limit", `A session may have ${MAX_RULES} network rules.`);
  const rules = split.map(({ host, allowed }) => ({ host: readHostPattern(host, allowed), allowed }));
  const allowedHosts = rules.filter(({ allowed }) => allowed).map(({ host }) => host);
  requireReachable(gateways, allowedHosts);
  return rules;
}

export function requireReachable({ hasHostMachine }: Gateways, patterns: string[]): void {
  if (hasHostMachine || !patterns.some((pattern) => pattern.startsWith(`${HOST_MACHINE}:`))) return;
  throw new NetclodeError("invalid", `Only local sessions have ${HOST_MACHINE}. These run in a cluster.`);
}
