// Replaces a file so that a crash or a full disk leaves either the old contents or the new.
import { randomUUID } from "node:crypto";
import { open, rename, rm } from "node:fs/promises";

/** The file is readable by its owner alone. */
export async function replaceFile(path: string, contents: string | Uint8Array): Promise<void> {
  const draft = `${path}.${randomUUID()}.tmp`;
  try {
    const file = await open(draft, "wx", 0o600);
    try {
      await file.writeFile(contents);
      await file.datasync();
    } finally {
      await file.close();
    }
    await rename(draft, path);
  } catch (error) {
    await rm(draft, { force: true });
    throw error;
  }
}
