// What a session's present rules say about the hosts in its log, for the CLI and the page.
import { patternFor } from "#lib/network/host-patterns.js";
import { allowsTarget, decidingRule } from "#lib/network/rules.js";
import type { Target } from "#lib/network/target.js";
import type { Network, NetworkLogEntry } from "./networks.js";

/** The gateway refuses an undecided host too, but nobody has chosen that yet. */
export type Verdict = "allowed" | "denied" | "undecided";

export function verdictOn({ rules, secrets }: Network, target: Target): Verdict {
  const rule = decidingRule(rules, target);
  if (rule) return rule.allowed ? "allowed" : "denied";
  return secrets.some(({ hosts }) => allowsTarget(hosts, target)) ? "allowed" : "undecided";
}

export function awaitsDecision(network: Network, entry: NetworkLogEntry): boolean {
  return !entry.allowed && verdictOn(network, entry) === "undecided";
}

/** The refused hosts that no rule decides, the latest first, each written as the rule that would allow it. */
export function undecidedHosts(network: Network, log: NetworkLogEntry[]): string[] {
  return [...new Set(log.filter((entry) => awaitsDecision(network, entry)).map(patternFor))];
}
