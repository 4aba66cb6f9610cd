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

/** Whether a rule fits this port, or all ports, of a host. The host may be a pattern. */
type Reach = (host: string, port: number | "all") => boolean;

/** Gives the last rule that fits a target, if any does. It reads the rules' patterns once, for many targets. */
export function ruleFinder(rules: readonly Rule[]): (target: Target) => Rule | undefined {
  const read = rules.map((rule) => ({ rule, reaches: reachOf(rule) }));
  return ({ host, port }) => read.findLast(({ reaches }) => reaches(host, port))?.rule;
}

export function decidingRule(rules: readonly Rule[], target: Target): Rule | undefined {
  return ruleFinder(rules)(target);
}

/** Whether any of these patterns would allow the target. */
export function allowsTarget(patterns: readonly string[], { host, port }: Target): boolean {
  return patterns.some((pattern) => reachOf({ host: pattern, allowed: true })(host, port));
}

/** Appends the new rules, and drops each older one that can no longer decide anything. */
export function addRules(rules: readonly Rule[], added: readonly Rule[]): Rule[] {
  let result = [...rules];
  for (const rule of added) {
    const reaches = reachOf(rule);
    result = [...result.filter((older) => !overrides(reaches, older)), rule];
    if (result.length > MAX_RULES) {
      throw new NetclodeError("limit", `A session may have ${MAX_RULES} network rules. Use *.example.com for many.`);
    }
  }
  return result;
}

function overrides(reaches: Reach, older: Rule): boolean {
  const patterns = expandPattern(older.host);
  const isCovered = (pattern: HostPattern): boolean =>
    portsOf(pattern, older.allowed).every((port) => reaches(pattern.host, port));
  return patterns.length > 0 && patterns.every(isCovered);
}

function reachOf(rule: Rule): Reach {
  // To deny everything is meant literally, although no star allows the host machine.
  if (rule.host === EVERY_HOST && !rule.allowed) return () => true;
  const patterns = expandPattern(rule.host).map((pattern) => ({ ...pattern, ports: portsOf(pattern, rule.allowed) }));
  return (host, port) =>
    patterns.some((own) => coversHost(own.host, host) && (own.ports.includes("all") || own.ports.includes(port)));
}

/** Without a port, a rule allows only the web's two, and denies all. */
function portsOf({ port }: HostPattern, allowed: boolean): (number | "all")[] {
  if (port !== undefined) return [port];
  return allowed ? [HTTP_PORT, HTTPS_PORT] : ["all"];
}
