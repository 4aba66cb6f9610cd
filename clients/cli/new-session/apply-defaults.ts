// Fills in the flags that the user left out from `netclode config`, and says so when such a value is at fault.
import { NetclodeError } from "#lib/base/errors.js";
import { DEFAULT_NAMES, type DefaultName, type Defaults } from "./default-keys.js";

/** The stored defaults that apply: none with --no-defaults, and none for a flag that was given. */
export async function defaultsFor(flags: Defaults & { noDefaults?: boolean }): Promise<Defaults> {
  if (flags.noDefaults) return {};
  const { DefaultsFile } = await import("./defaults-file.js");
  const stored = new DefaultsFile(process.env).read();
  const names = DEFAULT_NAMES.filter((name) => stored[name] && flags[name] === undefined);
  return Object.fromEntries(names.map((name) => [name, stored[name]]));
}

/** `error` was caused by the value of `name`. If that was a default, the user may not know where it came from. */
export function blameDefault(error: unknown, name: DefaultName, defaults: Defaults): unknown {
  if (defaults[name] === undefined || !(error instanceof NetclodeError)) return error;
  const origin = `"${defaults[name]}" is your default for --${name}, from \`netclode config\`.`;
  const remedy = `Change it with \`netclode config set ${name}\`, remove it with \`netclode config unset ${name}\`, or add --no-defaults.`;
  return new NetclodeError(error.reason, `${error.message.replaceAll("\n", " ")}\n${origin} ${remedy}`);
}
