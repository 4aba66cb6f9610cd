// Reads a stored JSON file that carries a format version.
import { readFileSync, statSync } from "node:fs";
import * as v from "valibot";
import { hasCode, messageOf, NetclodeError } from "#lib/base/errors.js";
import { formatBytes } from "#lib/base/units.js";

/** Decodes text as editors save it: UTF-8 or UTF-16, with or without a byte-order mark. */
export function decodeText(bytes: Uint8Array): string {
  return new TextDecoder(guessEncoding(bytes)).decode(bytes);
}

/** Without a byte-order mark, UTF-16 shows in the zero byte of a first character that is ASCII. */
function guessEncoding([first, second]: Uint8Array): string {
  if ((first === 0xff && second === 0xfe) || (first !== 0 && second === 0)) return "utf-16le";
  if ((first === 0xfe && second === 0xff) || (first === 0 && second !== 0)) return "utf-16be";
  return "utf-8";
}

/**
 * Undefined when the file does not exist. A damaged file fails with "invalid" and a newer format with
 * "unsupported"; either way the caller must leave it as it is. No error quotes the file, which may hold secrets.
 */
export function readStoredJson<Schema extends v.GenericSchema>(
  path: string,
  version: number,
  schema: Schema,
): v.InferOutput<Schema> | undefined {
  let text: string;
  try {
    text = decodeText(readFileSync(path));
  } catch (error) {
    if (hasCode(error, "ENOENT")) return undefined;
    throw new NetclodeError("failed", `Cannot read ${path}: ${messageOf(error)}.`);
  }
  const json = parseJson(path, text);
  const found = v.safeParse(v.object({ version: v.number() }), json);
  if (found.success && found.output.version > version) {
    throw new NetclodeError(
      "unsupported",
      `${path} has format ${found.output.version}, but this netclode reads only up to ${version}. Upgrade netclode.`,
    );
  }
  const result = v.safeParse(schema, json);
  if (result.success) return result.output;
  throw damaged(path, describeIssue(result.issues[0]));
}

/** For a file that a user can replace. Reading a FIFO would hang, and a huge file would use up the memory. */
export function requirePlainFile(path: string, maxBytes: number): void {
  const stats = statSync(path, { throwIfNoEntry: false });
  if (stats && !stats.isFile()) throw new NetclodeError("invalid", `${path} is not a file.`);
  if (stats && stats.size > maxBytes) throw damaged(path, `it is larger than ${formatBytes(maxBytes)}`);
}

function parseJson(path: string, text: string): unknown {
  try {
    return JSON.parse(text);
  } catch (error) {
    if (text.trim() === "") throw damaged(path, "it is empty");
    const position = /position (\d+)/.exec(messageOf(error))?.[1];
    const where = position ? ` at line ${text.slice(0, Number(position)).split(/\r\n?|\n/).length}` : "";
    throw damaged(path, `it is not valid JSON${where}, which allows no comments or trailing commas`);
  }
}

function describeIssue(issue: v.BaseIssue<unknown>): string {
  const field = v.getDotPath(issue);
  if (!field) return "it should hold an object";
  if (issue.expected === "never") return `"${field}" is not a known field`;
  if (issue.input === undefined) return `"${field}" is missing`;
  return `"${field}" should be ${issue.expected ?? "different"}`;
}

function damaged(path: string, problem: string): NetclodeError {
  return new NetclodeError("invalid", `${path} is damaged: ${problem}.`);
}
