// What a secret's name, value and hosts may be.
import { NetclodeError } from "#lib/base/errors.js";
import { formatBytes } from "#lib/base/units.js";
import { KIB } from "#proto/limits.js";
import { readHostPattern, splitHosts } from "./host-patterns.js";

/** Servers seldom take a longer header. */
const MAX_SECRET_BYTES = 8 * KIB;
const MAX_HOSTS = 32;
const NAME_FORM = /^[a-z_][a-z0-9_]{0,127}$/i;

const GITHUB_HOSTS = ["github.com", "api.github.com", "uploads.github.com", "raw.githubusercontent.com"];

/** The hosts that a secret of each of these names gets if it is given none. */
export const WELL_KNOWN_SECRETS: ReadonlyMap<string, readonly string[]> = new Map([
  ["ANTHROPIC_API_KEY", ["api.anthropic.com"]],
  ["CLAUDE_CODE_OAUTH_TOKEN", ["api.anthropic.com"]],
  ["OPENAI_API_KEY", ["api.openai.com"]],
  ["CODEX_API_KEY", ["api.openai.com"]],
  ["GEMINI_API_KEY", ["generativelanguage.googleapis.com"]],
  ["OPENROUTER_API_KEY", ["openrouter.ai"]],
  ["GITHUB_TOKEN", GITHUB_HOSTS],
  ["GH_TOKEN", GITHUB_HOSTS],
  ["GITLAB_TOKEN", ["gitlab.com"]],
  ["HF_TOKEN", ["huggingface.co"]],
  ["NPM_TOKEN", ["registry.npmjs.org"]],
]);

/** No error here repeats what was given, since people put a value where its name belongs. */
export function checkSecretName(name: string): void {
  if (name.includes("=")) refuse("Give a secret's name alone, without = and a value.");
  if (!NAME_FORM.test(name)) refuse("A secret's name is a variable's: up to 128 letters, digits and underscores.");
}

/** The value goes into headers, so a line break in it could add a header of its own. */
export function checkSecretValue(name: string, value: string): void {
  if (value.trim() === "") refuse("The value is empty.");
  if (value.length > MAX_SECRET_BYTES) {
    throw new NetclodeError("limit", `A secret's value may take at most ${formatBytes(MAX_SECRET_BYTES)}.`);
  }
  if (/[\r\n]/.test(value)) refuse("The value has a line break. It goes into a header, so it must be one line.");
  if (/[^ -~]/.test(value)) refuse("The value has a character that no header can hold. Use printable ASCII.");
  if (value !== value.trim()) refuse("The value starts or ends with a space, which a header would lose.");
  if (/^(["']).*\1$/.test(value)) refuse("The value is in quotes. Give it without them.");
  if (new RegExp(`^(export +)?${name} *=`, "i").test(value)) refuse(`Give the value alone, without ${name}=.`);
  if (/ #/.test(value)) refuse("The value seems to end in a comment. Give it without the # and what follows.");
}

/** Returns the hosts as they are stored. */
export function readSecretHosts(typed: string[]): string[] {
  const hosts = [...new Set(splitHosts(typed).map((host) => readHostPattern(host)))];
  if (hosts.length > MAX_HOSTS) throw new NetclodeError("limit", `A secret may have ${MAX_HOSTS} hosts.`);
  // Anyone can own a host under *.com, as under *.
  const wide = hosts.find((host) => /^(@|\*(\.[^.]*)?(:\d+)?$)/.test(host));
  if (wide) refuse(`A secret cannot go to all of ${wide}. Name the hosts that need it.`);
  return hosts;
}

/** A variable of a secret's name would most likely bring the real value into the sandbox. */
export function refuseVariablesOverSecrets(secrets: string[], env: Record<string, string>): void {
  const name = secrets.find((secret) => Object.hasOwn(env, secret));
  if (name === undefined) return;
  throw new NetclodeError(
    "invalid",
    `${name} is a secret of the session, so it cannot be a variable too. Leave the variable out, and change the value with \`netclode secrets set ${name}\`.`,
  );
}

export function missingHostsError(name: string): NetclodeError {
  return new NetclodeError("invalid", `Say where ${name} may be sent, such as with --host api.example.com.`);
}

function refuse(message: string): never {
  throw new NetclodeError("invalid", message);
}
