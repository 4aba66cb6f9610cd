// A session's network rules: which of them decides about a host, and how a new one joins them.
import { NetclodeError } from "#lib/base/errors.js";
import { coversHost, EVERY_HOST, expandPattern, type HostPattern } from "./host-patterns.js";
import { HTTP_PORT, HTTPS_PORT, type Target } from "./target.js";

export const MAX_RULES = 500;

export interface Rule {
  /** As `readHostPattern` returns it. */
  host: string;
  allowed: boolean;
}

/** The last rule that fits the target, if any does. */
export function decidingRule(rules: readonly Rule[], target: Target): Rule | undefined {
  return rules.findLast((rule) => reaches(rule, target.host, target.port));
}

/** Whether any of these patterns would allow the target. */
export function allowsTarget(patterns: readonly string[], { host, port }: Target): boolean {
  return patterns.some((pattern) => reaches({ host: pattern, allowed: true }, host, port));
}

/** Appends the new rules, and drops each older one that can no longer decide anything. */
export function addRules(rules: readonly Rule[], added: readonly Rule[]): Rule[] {
  let result = [...rules];
  for (const rule of added) {
    result = [...result.filter((older) => !overrides(rule, older)), rule];
    if (result.length > MAX_RULES) {
      throw new NetclodeError("limit", `A session may have ${MAX_RULES} network rules. Use *.example.com for many.`);
    }
  }
  return result;
}

function overrides(rule: Rule, older: Rule): boolean {
  const patterns = expandPattern(older.host);
  const isCovered = (pattern: HostPattern): boolean =>
    portsOf(pattern, older.allowed).every((port) => reaches(rule, pattern.host, port));
  return patterns.length > 0 && patterns.every(isCovered);
}

function reaches(rule: Rule, host: string, port: number | "all"): boolean {
  // To deny everything is meant literally, although no star allows the host machine.
  if (rule.host === EVERY_HOST && !rule.allowed) return true;
  return expandPattern(rule.host).some(
    (pattern) =>
      coversHost(pattern.host, host) && portsOf(pattern, rule.allowed).some((own) => own === "all" || own === port),
  );
}

/** Without a port, a rule allows only the web's two, and denies all. */
function portsOf({ port }: HostPattern, allowed: boolean): (number | "all")[] {
  if (port !== undefined) return [port];
  return allowed ? [HTTP_PORT, HTTPS_PORT] : ["all"];
}
