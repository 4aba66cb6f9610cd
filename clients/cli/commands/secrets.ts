// netclode secrets: stores, lists and deletes the keys that sessions use without having them.
import type { Command } from "commander";
import type { Client } from "#clients/sdk/api.js";
import { messageOf, NetclodeError } from "#lib/base/errors.js";
import { readHostPattern, splitHosts } from "#lib/network/host-patterns.js";
import {
  checkSecretName,
  checkSecretValue,
  missingHostsError,
  readSecretHosts,
  WELL_KNOWN_SECRETS,
} from "#lib/network/secret-rules.js";
import { note, printJson, printTable } from "../console/output.js";
import { examples } from "./shared/help-examples.js";
import { withClient } from "./shared/with-client.js";

const VALUE_IS_NO_ARGUMENT = "The value is read from a prompt or stdin, and is never an argument.";
/** A host ends in a top-level domain or a port, or is an IP address. A key seldom does, although it may be a valid name. */
const LIKELY_HOST = /(\.[a-z]{2,24}|\.xn--[a-z0-9-]+|:\d+|^\d+(\.\d+){3}|\])$/;

interface SetFlags {
  host?: string[];
  json?: boolean;
}

export function addSecrets(program: Command): void {
  const secrets = program
    .command("secrets")
    .description("keep keys outside the sandbox, for sessions that are made with --secret")
    .addHelpText("after", examples("secrets set ANTHROPIC_API_KEY", "shell --secret ANTHROPIC_API_KEY -- claude"));

  secrets
    .command("set")
    .description("store a value from a prompt or stdin; running sessions use a new value at once")
    .usage("<name> [--host <host...>] [options]")
    .argument("<name>", "the variable that stands for it in a session")
    .option("--host <host...>", "where the value may be sent (default: its present hosts, or a well-known name's)")
    .option("--json", "print {name, hosts}")
    // Commander's own errors would repeat a value that was given by mistake.
    .allowUnknownOption()
    .allowExcessArguments()
    .addHelpText(
      "after",
      examples("secrets set ANTHROPIC_API_KEY", "secrets set DEPLOY_KEY --host api.example.com < key.txt"),
    )
    .action(setSecret);

  secrets
    .command("list")
    .alias("ls")
    .description("list your secrets and their hosts, and never their values")
    .option("--json", "print an array of {name, hosts}")
    .addHelpText("after", examples("secrets list"))
    .action(({ json }: { json?: boolean }, command: Command) =>
      withClient(command, async (client, signal) => {
        const all = await client.secrets.list({ signal });
        if (json) printJson(all);
        else if (all.length === 0) note("There are no secrets. `netclode secrets set NAME` stores one.");
        else printTable([["NAME", "HOSTS"], ...all.map(({ name, hosts }) => [name, hosts.join(", ")])]);
      }),
    );

  secrets
    .command("delete")
    .alias("rm")
    .description("forget a secret, also in the sessions that use it")
    .argument("<secret>", "a name from `netclode secrets list`")
    .addHelpText("after", examples("secrets delete DEPLOY_KEY"))
    .action((name: string, _flags: unknown, command: Command) =>
      withClient(command, async (client, signal) => {
        checkSecretName(name);
        await client.secrets.delete(name, { signal });
        note(`Deleted ${name}.`);
      }),
    );
}

function setSecret(name: string, { host = [], json }: SetFlags, command: Command): Promise<void> {
  if (command.args.length > 1) command.error(`error: Give only a name, and perhaps --host. ${VALUE_IS_NO_ARGUMENT}`);
  let hosts: string[];
  try {
    checkSecretName(name);
    hosts = readHosts(host);
  } catch (error) {
    command.error(`error: ${messageOf(error)}`);
  }
  return withClient(command, async (client, signal) => {
    const isNew = await checkBeforeAsking(client, name, hosts, signal);
    const { readHidden } = await import("../console/hidden-input.js");
    const value = await readHidden(`Value of ${name}: `, signal);
    checkSecretValue(name, value);
    const secret = await client.secrets.set(name, value, { hosts, signal });
    if (json) {
      printJson(secret);
      return;
    }
    const next = isNew ? `Give it to a new session with --secret ${name}.` : "Running sessions use the new value.";
    note(`${isNew ? "Stored" : "Replaced"} ${name}, for ${secret.hosts.join(", ")}. ${next}`);
  });
}

/** --host takes every word after it, so a stray value lands here. It must be neither stored as a host nor repeated. */
function readHosts(typed: string[]): string[] {
  const words = splitHosts(typed);
  const stray = words.findIndex((word) => !isLikelyHost(word));
  if (stray >= 0) {
    const forms = "example.com, *.example.com or HOST:PORT";
    throw new NetclodeError("invalid", `Host ${stray + 1} is not written like ${forms}. ${VALUE_IS_NO_ARGUMENT}`);
  }
  return readSecretHosts(words);
}

function isLikelyHost(word: string): boolean {
  try {
    const pattern = readHostPattern(word);
    // `readSecretHosts` has a better error for * and for a preset.
    return /^[*@]/.test(pattern) || LIKELY_HOST.test(pattern);
  } catch {
    return false;
  }
}

/** Fails before the user has fetched a key for nothing. Returns whether the secret is new. */
async function checkBeforeAsking(client: Client, name: string, hosts: string[], signal: AbortSignal): Promise<boolean> {
  const isNew = !(await client.secrets.list({ signal })).some((secret) => secret.name === name);
  if (isNew && hosts.length === 0 && !WELL_KNOWN_SECRETS.has(name)) throw missingHostsError(name);
  return isNew;
}
