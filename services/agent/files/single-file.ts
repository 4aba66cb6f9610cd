// Reads or writes one regular file, in parts, so that its size does not matter.
import { constants } from "node:fs";
import { mkdir, open, realpath, stat } from "node:fs/promises";
import { dirname } from "node:path";
import { toBytePath } from "#lib/archive/entry.js";
import { writeViaTempFile } from "#lib/archive/temp-file.js";
import { NetclodeError } from "#lib/base/errors.js";
import { fileError } from "#lib/host/file-error.js";
import { BULK_FRAME_BYTES } from "#proto/limits.js";

const NEW_FILE_MODE = 0o644;

/** Waits for `onPart` before it hands over the next part. */
export async function readFileInParts(path: string, onPart: (data: Uint8Array) => Promise<void>): Promise<void> {
  try {
    // Without O_NONBLOCK, opening a FIFO would wait for a writer, and hold one of Node's few file threads.
    const file = await open(path, constants.O_RDONLY | constants.O_NONBLOCK);
    try {
      if (!(await file.stat()).isFile()) throw notAFile(path);
      const parts = file.createReadStream({ highWaterMark: BULK_FRAME_BYTES, autoClose: false });
      for await (const data of parts) await onPart(data);
    } finally {
      await file.close();
    }
  } catch (error) {
    throw fileError("read", path, error);
  }
}

/**
 * Replaces the file only once all of `parts` have been written. It makes missing folders. It follows a symlink whose
 * target exists, and replaces one that dangles. Without `mode`, an existing file keeps its own.
 */
export async function writeFileFromParts(
  path: string,
  parts: AsyncIterable<Uint8Array>,
  mode: number | undefined,
): Promise<void> {
  try {
    const target = await realpath(path).catch(() => path);
    const old = await stat(target).catch(() => undefined);
    const namesFolder = /\/\.?$/.test(path);
    if (namesFolder || (old && !old.isFile())) throw notAFile(path);
    if (!old) await mkdir(dirname(target), { recursive: true });
    await writeViaTempFile(toBytePath(target), parts, (file) => file.chmod(mode ?? old?.mode ?? NEW_FILE_MODE));
  } catch (error) {
    throw fileError("write", path, error);
  }
}

function notAFile(path: string): NetclodeError {
  return new NetclodeError("invalid", `${path} is not a regular file.`);
}
