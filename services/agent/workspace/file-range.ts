// Reads part of a file, of a size that fits in one message.
import type { FileHandle } from "node:fs/promises";
import { KIB } from "#proto/limits.js";

const MAX_READ_BYTES = 512 * KIB;

export interface FileRange {
  data: Buffer;
  /** The size of the whole file. */
  size: number;
  mtime: Date;
}

/** A `length` of zero asks for as much as is allowed. */
export async function readFileRange(file: FileHandle, start: number, length: number): Promise<FileRange> {
  const { size, mtime } = await file.stat();
  const data = Buffer.alloc(Math.max(0, Math.min(length || MAX_READ_BYTES, MAX_READ_BYTES, size - start)));
  let filled = 0;
  while (filled < data.length) {
    const { bytesRead } = await file.read(data, filled, data.length - filled, start + filled);
    if (bytesRead === 0) break;
    filled += bytesRead;
  }
  return { data: data.subarray(0, filled), size, mtime };
}
