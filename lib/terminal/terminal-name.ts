// What a terminal may be called.
import { NetclodeError } from "#lib/base/errors.js";
import { printable } from "#lib/base/printable.js";
import { DEFAULT_TERMINAL } from "#proto/limits.js";

const NAME_FORM = /^[\p{L}\p{N}][\p{L}\p{M}\p{N}._ -]{0,63}$/u;

export function isTerminalName(name: string): boolean {
  return NAME_FORM.test(name);
}

/** Returns the name that `name` stands for, or throws. */
export function checkTerminalName(name: string): string {
  if (name === "") return DEFAULT_TERMINAL;
  if (isTerminalName(name)) return name;
  throw new NetclodeError(
    "invalid",
    `"${printable(name, 80)}" cannot be a terminal's name. Use up to 64 letters, digits, spaces, dots, dashes and underscores.`,
  );
}
