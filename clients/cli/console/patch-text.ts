// Shows a session's changes to a person: a patch in colour, or a line for each file.
import type { ChangedFile } from "#clients/sdk/api.js";
import { printable } from "#lib/base/printable.js";
import { KIB } from "#proto/limits.js";
import { type Colour, paint } from "./output.js";

/** A longer line is shown in pieces, so that memory stays bounded. */
const MAX_LINE_LENGTH = 64 * KIB;
const MAX_BAR_LENGTH = 40;
/** One long path does not push every other row's figures to the right. */
const MAX_PADDED_LENGTH = 60;

/** The patch comes from the sandbox, so no control character of it may reach the terminal. */
export async function* forTerminal(patch: AsyncIterable<Uint8Array>): AsyncGenerator<Uint8Array> {
  const decoder = new TextDecoder();
  let unfinished = "";
  let isInHunk = false;
  const show = (line: string): string => {
    if (line.startsWith("diff ")) isInHunk = false;
    if (line.startsWith("@@")) isInHunk = true;
    const text = line.replace(/\r$/, "").replace(/(?!\t)[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu, "\ufffd");
    return `${paint(process.stdout, isInHunk ? colourInHunk(line) : "bold", text)}\n`;
  };
  for await (const part of patch) {
    const lines = (unfinished + decoder.decode(part, { stream: true })).split("\n");
    unfinished = (lines.at(-1)?.length ?? 0) > MAX_LINE_LENGTH ? "" : (lines.pop() ?? "");
    yield Buffer.from(lines.map(show).join(""));
  }
  if (unfinished) yield Buffer.from(show(unfinished));
}

function colourInHunk(line: string): Colour | undefined {
  if (line.startsWith("+")) return "green";
  if (line.startsWith("-")) return "red";
  return line.startsWith("@@") ? "dim" : undefined;
}

/** The lines of `git diff --stat`. There are none if nothing has changed. */
export function statLines(files: ChangedFile[]): string[] {
  if (files.length === 0) return [];
  const total = (count: (file: ChangedFile) => number): number => files.reduce((sum, file) => sum + count(file), 0);
  const largest = (count: (file: ChangedFile) => number): number =>
    files.reduce((most, file) => Math.max(most, count(file)), 0);
  const nameOf = ({ path, oldPath }: ChangedFile): string => printable(oldPath ? `${oldPath} => ${path}` : path);
  const figureOf = (file: ChangedFile): string => (file.binary ? "Bin" : `${file.addedLines + file.removedLines}`);
  const nameWidth = Math.min(
    MAX_PADDED_LENGTH,
    largest((file) => nameOf(file).length),
  );
  const figureWidth = largest((file) => figureOf(file).length);
  const scale = Math.min(1, MAX_BAR_LENGTH / largest((file) => file.addedLines + file.removedLines));
  const bar = (sign: string, colour: Colour, lines: number): string =>
    lines > 0 ? paint(process.stdout, colour, sign.repeat(Math.ceil(lines * scale))) : "";

  const rows = files.map((file) => {
    const bars = bar("+", "green", file.addedLines) + bar("-", "red", file.removedLines);
    return ` ${nameOf(file).padEnd(nameWidth)} | ${figureOf(file).padStart(figureWidth)} ${bars}`.trimEnd();
  });
  const added = counted(
    total((file) => file.addedLines),
    "insertion",
  );
  const removed = counted(
    total((file) => file.removedLines),
    "deletion",
  );
  return [...rows, ` ${counted(files.length, "file")} changed, ${added}(+), ${removed}(-)`];
}

export function counted(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}
