// Reads a service's settings from its variables.
import * as v from "valibot";
import { messageOf, NetclodeError } from "#lib/base/errors.js";

/** A setting that `parse` reads, or refuses by throwing. */
export function parsedWith<Value>(parse: (text: string) => Value): v.GenericSchema<string, Value> {
  return v.pipe(
    v.string(),
    v.rawTransform(({ dataset, addIssue, NEVER }) => {
      try {
        return parse(dataset.value);
      } catch (error) {
        addIssue({ message: messageOf(error) });
        return NEVER;
      }
    }),
  );
}

export function oneOf<const Word extends string>(...words: Word[]): v.GenericSchema<string, Word> {
  return parsedWith((text) => {
    const word = words.find((known) => known === text.toLowerCase());
    if (!word) throw new Error(`"${text}" is not one of ${words.join(", ")}.`);
    return word;
  });
}

export function numberLike(pattern: RegExp, what: string): v.GenericSchema<string, number> {
  return parsedWith((text) => {
    if (!pattern.test(text)) throw new Error(`"${text}" is not ${what}.`);
    return Number(text);
  });
}

/** The items of a list. They may be quoted, and may hold spaces. Commas or line breaks divide them. */
export function itemsOf(text: string): string[] {
  const items = text.split(/[,\r\n]/).map((item) => item.replace(/^[\s"']+|[\s"']+$/g, ""));
  return items.filter(Boolean);
}

/** Blank variables count as unset. The error names every bad one. */
export function readSettings<Entries extends v.ObjectEntries>(
  env: NodeJS.ProcessEnv,
  entries: Entries,
): v.InferOutput<v.ObjectSchema<Entries, undefined>> {
  const given = Object.keys(entries).map((name) => [name, env[name]?.trim() || undefined]);
  const result = v.safeParse(v.object(entries), Object.fromEntries(given));
  if (result.success) return result.output;
  const faults = result.issues.map(
    (issue) => `${v.getDotPath(issue)}: ${issue.input === undefined ? "it must be set." : issue.message}`,
  );
  throw new NetclodeError("invalid", faults.join(" "));
}

export const LOG_LEVEL = v.optional(oneOf("debug", "info", "warn", "error", "silent"), "info");
