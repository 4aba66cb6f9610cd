// The file that takes the output of a program in the background.
import { closeSync, fstatSync, openSync, readSync, renameSync, statSync } from "node:fs";
import { KIB } from "#proto/limits.js";

const END_BYTES = 16 * KIB;

export interface OpenLog {
  fd: number;
  /** The offset at which the new output begins. */
  start: number;
}

/** Opens the log for appending. If it has grown past `maxBytes`, it is first renamed to PATH.old. */
export function openLog(path: string, maxBytes: number): OpenLog {
  if ((statSync(path, { throwIfNoEntry: false })?.size ?? 0) > maxBytes) renameSync(path, `${path}.old`);
  const fd = openSync(path, "a", 0o600);
  return { fd, start: fstatSync(fd).size };
}

/** The log's last lines, with nothing from before the offset `from`. Empty if it cannot be read. */
export function readLogEnd(path: string, from = 0): string {
  let fd: number | undefined;
  try {
    fd = openSync(path, "r");
    const buffer = Buffer.alloc(END_BYTES);
    const position = Math.max(from, fstatSync(fd).size - END_BYTES);
    const length = readSync(fd, buffer, 0, END_BYTES, position);
    return buffer.toString("utf8", 0, length);
  } catch {
    return "";
  } finally {
    if (fd !== undefined) closeSync(fd);
  }
}
