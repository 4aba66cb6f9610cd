// ~/.netclode/fork-note: what the copier has to tell the user about the home that it has just made.
import { readFile, rm } from "node:fs/promises";
import { join } from "node:path";
import { hasCode, messageOf } from "#lib/base/errors.js";
import { printable } from "#lib/base/printable.js";
import { decodeText, requirePlainFile } from "#lib/host/stored-json.js";
import { MIB } from "#proto/limits.js";

/** The control plane cuts the whole warning at 1,000 characters, and other warnings need room too. */
const MAX_NOTE_LENGTH = 500;

/** Returns the note, or "", and removes it so that it is told only once. It never throws. */
export async function takeForkNote(ownFolder: string): Promise<string> {
  const path = join(ownFolder, "fork-note");
  try {
    requirePlainFile(path, MIB);
    const note = decodeText(await readFile(path));
    await rm(path);
    return printable(note.trim(), MAX_NOTE_LENGTH);
  } catch (error) {
    return hasCode(error, "ENOENT") ? "" : `The fork's note cannot be read: ${messageOf(error)}`;
  }
}
