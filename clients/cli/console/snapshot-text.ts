// How snapshots, and the changes since one, are printed.
import type { PathChange, Snapshot } from "#clients/sdk/api.js";
import { printable } from "#lib/base/printable.js";
import { abortable } from "#lib/base/waiting.js";
import { ageOf } from "./activity-cells.js";
import { writerTo } from "./byte-writer.js";
import { type Cell, type Colour, paint } from "./output.js";

const COLOURS: Readonly<Record<PathChange["change"], Colour>> = { added: "green", changed: "yellow", removed: "red" };

export function snapshotTable(snapshots: Snapshot[]): Cell[][] {
  const rows = snapshots.map((snapshot): Cell[] => [
    snapshot.name,
    ageText(snapshot),
    snapshot.automatic ? { text: "automatic", colour: "dim" } : "named",
  ]);
  return [["NAME", "TAKEN", "KIND"], ...rows];
}

export function ageText({ createdAt }: Snapshot): string {
  return `${ageOf(createdAt)} ago`;
}

/**
 * Prints one change a line, as fast as the reader takes them, and holds none. If `rest` fails, a JSON array is left
 * open, so that no program takes a part of it for the whole.
 */
export async function printChanges(
  first: PathChange,
  rest: AsyncIterable<PathChange>,
  { json, signal }: { json: boolean; signal: AbortSignal },
): Promise<void> {
  const writeBytes = writerTo(process.stdout);
  const write = (text: string): Promise<unknown> => abortable(writeBytes(Buffer.from(text)), signal);
  await write(json ? `[\n  ${safeJson(first)}` : changeLine(first));
  for await (const change of rest) await write(json ? `,\n  ${safeJson(change)}` : changeLine(change));
  if (json) await write("\n]\n");
}

/** A path that holds a control character is quoted, so that it takes one line and cannot pose as another. */
function changeLine({ path, change }: PathChange): string {
  const isPlain = printable(path, Infinity) === path && !path.startsWith('"');
  const shown = isPlain ? path : safeJson(path);
  return `${paint(process.stdout, COLOURS[change], change.padEnd(7))}  ${shown}\n`;
}

/** JSON leaves some characters as they are that a terminal would obey, such as U+009B. This escapes those too. */
function safeJson(value: unknown): string {
  return JSON.stringify(value).replace(/[^ -~]/g, (character) => {
    if (printable(character) === character) return character;
    return `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
  });
}
