// Makes a file or link under a name of its own, and gives it the real one only when it is complete.
//
// The rename replaces a link at that name instead of following it, and fails on a folder.
import { randomUUID } from "node:crypto";
import { type FileHandle, open, rename, unlink } from "node:fs/promises";
import { dirname } from "node:path";
import { type BytePath, onDisk } from "./entry.js";

/** Returns the name that the draft had. */
export async function throughDraft(path: BytePath, make: (draft: Buffer) => Promise<void>): Promise<Buffer> {
  const draft = onDisk(`${dirname(path)}/.netclode-${randomUUID()}.part`);
  try {
    await make(draft);
    await rename(draft, onDisk(path));
    return draft;
  } catch (error) {
    await unlink(draft).catch(() => {});
    throw error;
  }
}

/** `finish` sets the mode and the times. If `parts` throws, the old file stays. */
export function writeThroughDraft(
  path: BytePath,
  parts: Iterable<Uint8Array> | AsyncIterable<Uint8Array>,
  finish: (file: FileHandle) => Promise<unknown>,
): Promise<unknown> {
  return throughDraft(path, async (draft) => {
    const file = await open(draft, "wx", 0o600);
    try {
      for await (const part of parts)
        for (let at = 0; at < part.length; ) at += (await file.write(part, at)).bytesWritten;
      await finish(file);
    } finally {
      await file.close();
    }
  });
}
