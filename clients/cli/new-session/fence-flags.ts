// Reads the values of --allow and --secret, and of their defaults. Each value may be a list with commas.
import { NO_HOSTS, readHostPattern, splitHosts } from "#lib/network/host-patterns.js";
import { checkSecretName } from "#lib/network/secret-rules.js";

export function readAllowed(typed: string[]): string[] {
  const words = splitHosts(typed);
  if (words.every((word) => word.toLowerCase() === NO_HOSTS)) return [NO_HOSTS];
  return [...new Set(words.map((word) => readHostPattern(word)))];
}

export function readSecretNames(typed: string[]): string[] {
  const names = typed.flatMap((text) => text.split(",")).map((name) => name.trim());
  for (const name of names) checkSecretName(name);
  return [...new Set(names)];
}
