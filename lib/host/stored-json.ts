// Reads a stored JSON file that carries a format version.
import { readFileSync } from "node:fs";
import * as v from "valibot";
import { hasCode, messageOf, NetclodeError } from "../base/errors.js";

/** Decodes text as editors save it: UTF-8 or UTF-16, with or without a byte-order mark. */
export function decodeText(bytes: Uint8Array): string {
  const [first, second] = bytes;
  const isLittleEndian = (first === 0xff && second === 0xfe) || (first !== 0 && second === 0);
  const isBigEndian = (first === 0xfe && second === 0xff) || (first === 0 && second !== 0);
  return new TextDecoder(isLittleEndian ? "utf-16le" : isBigEndian ? "utf-16be" : "utf-8").decode(bytes);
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
  const [issue] = result.issues;
  const field = v.getDotPath(issue);
  const fault =
    issue.expected === "never"
      ? "is not a known field"
      : issue.input === undefined
        ? "is missing"
        : `should be ${issue.expected ?? "different"}`;
  throw new NetclodeError(
    "invalid",
    `${path} is damaged: ${field ? `"${field}" ${fault}` : "it should hold an object"}.`,
  );
}

function parseJson(path: string, text: string): unknown {
  try {
    return JSON.parse(text);
  } catch (error) {
    const position = /position (\d+)/.exec(messageOf(error))?.[1];
    const where = position ? ` at line ${text.slice(0, Number(position)).split(/\r\n?|\n/).length}` : "";
    throw new NetclodeError(
      "invalid",
      `${path} is damaged: ${text.trim() ? `it is not valid JSON${where}, which allows no comments or trailing commas` : "it is empty"}.`,
    );
  }
}
