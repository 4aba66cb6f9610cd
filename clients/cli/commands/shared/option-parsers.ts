// Readers for option values that several commands share. A bad value is wrong usage.
import { InvalidArgumentError } from "commander";
import { messageOf } from "../../../../lib/base/errors.js";
import { parseDurationMs } from "../../../../lib/base/units.js";

/** Makes a reader's error a usage error. */
export function usage<Value>(read: (text: string) => Value): (text: string) => Value {
  return (text) => {
    try {
      return read(text);
    } catch (error) {
      throw new InvalidArgumentError(messageOf(error));
    }
  };
}

export const durationMs = usage(parseDurationMs);

export function count(text: string): number {
  const digits = text.trim().replace(/(?<=\d)[,_](?=\d{3}(\D|$))/g, "");
  if (!/^\d{1,9}$/.test(digits)) throw new InvalidArgumentError("Give a whole number.");
  return Number(digits);
}

export function repeated(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}

/** For `--env K=V`. A bare `K` passes this shell's own value, which keeps a secret off the command line. */
export function variable(text: string, earlier: Record<string, string> = {}): Record<string, string> {
  const [, name, value = process.env[name ?? ""]] = /^([a-z_][a-z0-9_]*)(?:=(.*))?$/is.exec(text) ?? [];
  if (name === undefined)
    throw new InvalidArgumentError("Write it as NAME=VALUE, with letters, digits and underscores in NAME.");
  if (value === undefined) throw new InvalidArgumentError(`${name} is not set here. Write it as ${name}=VALUE.`);
  return { ...earlier, [name]: value };
}

/** The text for `addHelpText("after", ...)`. */
export function examples(...lines: string[]): string {
  return `\nExample${lines.length > 1 ? "s" : ""}:\n${lines.map((line) => `  netclode ${line}`).join("\n")}`;
}
