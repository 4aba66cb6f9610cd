// Reads variables in dotenv form, with Node's own parser.
//
// That parser reports no errors: it drops or misreads what it does not understand, and differently in each version of
// Node. So each variable is checked here first, and parsed by itself. No message quotes the file, which holds secrets.
import { createReadStream } from "node:fs";
import { buffer } from "node:stream/consumers";
import { parseEnv } from "node:util";
import { NetclodeError } from "#lib/base/errors.js";
import { formatBytes } from "#lib/base/units.js";
import { fileError } from "#lib/host/file-error.js";
import { decodeText } from "#lib/host/stored-json.js";
import { MIB } from "#proto/limits.js";

/** Far more than a session's variables may take, to leave room for comments. */
const MAX_FILE_BYTES = MIB;
const BLANK_OR_COMMENT = /^\s*(#|$)/;
const ASSIGNMENT = /^\s*(?:export\s+)?([^\s=]+)\s*=(.*)$/s;
const NAME = /^[a-z_][a-z0-9_]*$/i;
/** What a shell, or Docker Compose, would replace. */
const SUBSTITUTION = /\$(\{|\(|[A-Z_]{2})/;

type Warn = (message: string) => void;

/** A later file wins over an earlier one. A file may be a pipe, as `<(command)` is. */
export async function readEnvFiles(paths: string[], warn: Warn): Promise<Record<string, string>> {
  let variables: Record<string, string> = {};
  for (const path of paths) {
    // `end` is inclusive, so a file that is too large gives one byte too many.
    const bytes = await buffer(createReadStream(path, { end: MAX_FILE_BYTES })).catch((error: unknown) => {
      throw fileError("read", path, error);
    });
    if (bytes.length > MAX_FILE_BYTES)
      throw new NetclodeError("limit", `${path} is larger than ${formatBytes(MAX_FILE_BYTES)}. Is it the right file?`);
    variables = { ...variables, ...parseEnvFile(decodeText(bytes), path, warn) };
  }
  return variables;
}

export function parseEnvFile(text: string, path: string, warn: Warn): Record<string, string> {
  const lines = text.split(/\r\n?|\n/);
  const variables = new Map<string, string>();
  let index = 0;
  while (index < lines.length) {
    const line = lines[index] ?? "";
    if (BLANK_OR_COMMENT.test(line)) {
      index++;
      continue;
    }
    const place = `${path}, line ${index + 1}`;
    const refuse = (problem: string): never => {
      throw new NetclodeError("invalid", `${place}: ${problem}`);
    };
    const [, name = "", rest = ""] = ASSIGNMENT.exec(line) ?? refuse("This is not written as NAME=VALUE.");
    if (!NAME.test(name)) refuse("A name may have only letters, digits and underscores, and no digit first.");
    const isQuoted = /^\s*["'`]/.test(rest);
    const value = isQuoted ? quotedValue(rest.trimStart(), lines, index + 1, refuse) : plainValue(rest, refuse);
    if (/[\0\ufffd]/.test(value)) refuse("The value is not UTF-8 text. Save the file as UTF-8.");
    if (!value.startsWith("'") && SUBSTITUTION.test(value))
      warn(`${place}: The $ in the value is kept, and nothing is substituted. If you mean that, use single quotes.`);
    const parsed = parseEnv(`VALUE=${value}\n`) as Record<string, string>;
    variables.set(name, parsed.VALUE ?? "");
    index += value.split("\n").length;
  }
  if (variables.size === 0) warn(`${path} has no variables.`);
  return Object.fromEntries(variables);
}

/** The value with its quotes. It starts in `first`, and may go on in the lines from `nextIndex`. */
function quotedValue(first: string, lines: string[], nextIndex: number, refuse: (problem: string) => never): string {
  const quote = first.charAt(0);
  const parts: string[] = [];
  let part = first.slice(1);
  while (!part.includes(quote)) {
    parts.push(part);
    part = lines[nextIndex + parts.length - 1] ?? refuse(`The value's opening ${quote} is never closed.`);
  }
  const end = part.indexOf(quote);
  if (!/^(\s*$|\s+#)/.test(part.slice(end + 1))) {
    refuse(
      `Text follows the ${quote} that ends the value. Close each quote, and put a value that holds one in another kind of quotes: a backslash does not escape it.`,
    );
  }
  return quote + [...parts, part.slice(0, end)].join("\n") + quote;
}

/** The value without any comment. */
function plainValue(text: string, refuse: (problem: string) => never): string {
  const value = text.replace(/\s#.*/s, "").trim();
  if (value.includes("#"))
    refuse("A # would cut the value short. Put the value in quotes, or a space before a comment.");
  if (/^[“”‘’]/.test(value)) refuse("The value starts with a curly quote. Use straight quotes.");
  return value;
}
