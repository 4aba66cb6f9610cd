// Fills in the flags that the user left out from `netclode config`, and says so when such a value is at fault.
import type { Client } from "#clients/sdk/api.js";
import { hasReason, NetclodeError } from "#lib/base/errors.js";
import { DEFAULT_NAMES, type DefaultName, type Defaults } from "./default-keys.js";

type GivenFlags = Partial<Record<DefaultName, unknown>> & { fork?: string; noDefaults?: boolean };

/** The stored defaults that apply: none with --no-defaults, and none for a flag that was given. */
export async function defaultsFor(client: Client, flags: GivenFlags, signal: AbortSignal): Promise<Defaults> {
  if (flags.noDefaults) return {};
  const { DefaultsFile } = await import("./defaults-file.js");
  const stored = new DefaultsFile(process.env).read();
  // An empty `allow` goes on to be refused. To leave it out would leave the session unfenced.
  const isSet = (name: DefaultName): boolean => (name === "allow" ? name in stored : Boolean(stored[name]));
  const names = DEFAULT_NAMES.filter((name) => isSet(name) && flags[name] === undefined);
  const defaults: Defaults = Object.fromEntries(names.map((name) => [name, stored[name]]));

  // --allow replaces the rules of a fork's source, which may be stricter. Only a flag that was typed may do that.
  const fork = flags.fork ?? defaults.fork;
  if (fork !== undefined && defaults.allow !== undefined) {
    if (await blamingDefault("fork", defaults, () => isFenced(client, fork, signal))) delete defaults.allow;
  }
  // The tools in a fork's home were installed for its source's image.
  if (fork !== undefined) delete defaults.image;
  return defaults;
}

async function isFenced(client: Client, fork: string, signal: AbortSignal): Promise<boolean> {
  const { readForkSource } = await import("#clients/sdk/fork-source.js");
  return (await client.sessions.get(readForkSource(fork).session, { signal })).fenced;
}

/** Runs `work`, which uses the value of `name`. If that is a default, the user may not know where it came from. */
export async function blamingDefault<Result>(
  name: DefaultName,
  defaults: Defaults,
  work: () => Result | Promise<Result>,
): Promise<Result> {
  try {
    return await work();
  } catch (error) {
    throw hasReason(error, "unavailable", "unauthenticated") ? error : blame(error, [name], defaults);
  }
}

/** Adds to an error of `sessions.create` which defaults may have caused it. */
export function blameFailedCreate(error: unknown, defaults: Defaults): unknown {
  if (!(error instanceof NetclodeError)) return error;
  const { message } = error;
  const words = message.split(/\W+/);
  const namesSecret = defaults.secret?.split(",").some((name) => words.includes(name.trim()));
  if (namesSecret) return blame(error, ["secret"], defaults);
  if (/^(There is no|The) image /.test(message)) return blame(error, ["image"], defaults);
  if (hasReason(error, "session-not-found", "not-found")) return blame(error, ["fork"], defaults);
  if (hasReason(error, "unsupported")) return blame(error, ["fork", "secret", "allow", "image"], defaults);
  // A session that cannot be fenced fails with the same reason as any other that cannot start.
  if (message.includes("network rules or secrets")) return blame(error, ["secret", "allow"], defaults);
  return error;
}

function blame(error: unknown, suspects: DefaultName[], defaults: Defaults): unknown {
  const names = suspects.filter((name) => defaults[name] !== undefined);
  if (names.length === 0 || !(error instanceof NetclodeError)) return error;
  const origins = names.map((name) => `"${defaults[name]}" is your default for --${name}`);
  const key = names.length === 1 ? names[0] : "KEY";
  const remedy = `Change it with \`netclode config set ${key}\`, remove it with \`netclode config unset ${key}\`, or add --no-defaults.`;
  const message = `${error.message.replaceAll("\n", " ")}\n${origins.join(", and ")}, from \`netclode config\`. ${remedy}`;
  return new NetclodeError(error.reason, message);
}
