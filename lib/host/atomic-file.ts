// Replaces a file so that a crash or a full disk leaves either the old contents or the new.
import { randomUUID } from "node:crypto";
import { open, rename, rm } from "node:fs/promises";

/** The file is readable by its owner alone. */
export async function replaceFile(path: string, contents: string | Uint8Array): Promise<void> {
  const tempPath = `${path}.${randomUUID()}.tmp`;
  try {
    const file = await open(tempPath, "wx", 0o600);
    try {
      await file.writeFile(contents);
      await file.datasync();
    } finally {
      await file.close();
    }
    await rename(tempPath, path);
  } catch (error) {
    await rm(tempPath, { force: true });
    throw error;
  }
}
