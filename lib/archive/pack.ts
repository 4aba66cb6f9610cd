// Turns a file, a link or a tree into a tar stream, in bounded memory.
import { type BigIntStats, constants } from "node:fs";
import { type FileHandle, open, readlink } from "node:fs/promises";
import { basename } from "node:path";
import tar from "tar-stream";
import { BULK_FRAME_BYTES, KIB } from "../../proto/limits.js";
import { NetclodeError } from "../base/errors.js";
import { Deferred } from "../base/waiting.js";
import { fileError } from "../host/file-error.js";
import { type BytePath, type Entry, onDisk, readable, toBytePath, toHeader } from "./entry.js";
import { type Place, walk } from "./walk.js";

/** A file up to this size is handled in one piece, side by side with others. */
export const SMALL_FILE_BYTES = 64 * KIB;
/** Past this many, further files with several names are copied once for each. */
const MAX_HARD_LINKS = 100_000;
/** What was a file a moment ago may have become a link or a pipe. */
const READ_FLAGS = constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK;

export interface PackListener {
  /** Takes the next part of the archive. Packing waits for it, and ends if it fails. */
  write(archive: Uint8Array): Promise<void>;
  /** `failed` is false for a socket, a pipe or a device. */
  skipped(message: string, failed: boolean): unknown;
  /** `files` is 1 when a file or link is complete. */
  progress?(bytes: number, files: number): void;
}

/** Only a source that cannot be read at all is an error. Anything within it is skipped. */
export async function packTree(source: string, listener: PackListener): Promise<void> {
  const archive = new Archive(listener);
  const root = rootOf(source);
  const firstNames = new Map<string, BytePath>();
  const skip = async ({ name }: Place, problem: NetclodeError, failed: boolean): Promise<void> => {
    if (name === root.name) throw problem;
    await listener.skipped(problem.message, failed);
  };
  for await (const found of walk(root, load)) {
    const { path, name } = found;
    if ("error" in found) {
      await skip(found, fileError("read", readable(path), found.error), true);
      continue;
    }
    const { stats, loaded } = found;
    // Cut to the microseconds that Node can set. Rounding could carry a time into the next second.
    const mtimeSeconds = Number(stats.mtimeNs / 1000n) / 1e6;
    const entry = { name, target: "", size: 0, mode: Number(stats.mode), mtimeSeconds };
    const inode = stats.nlink > 1 ? `${stats.dev}:${stats.ino}` : "";
    const firstName = firstNames.get(inode);
    if (stats.isDirectory()) await archive.add({ ...entry, type: "directory" });
    else if (typeof loaded === "string") await archive.add({ ...entry, type: "symlink", target: loaded });
    else if (firstName) await archive.add({ ...entry, type: "link", target: firstName });
    else if (!stats.isFile()) {
      const message = `${readable(path)} is a socket, a pipe or a device, which cannot be copied.`;
      await skip(found, new NetclodeError("invalid", message), false);
    } else {
      const file = loaded ?? (await open(onDisk(path), READ_FLAGS).catch((error: Error) => error));
      if (file instanceof Error) {
        await skip(found, fileError("read", readable(path), file), true);
        continue;
      }
      if (Buffer.isBuffer(file)) await archive.add({ ...entry, type: "file", size: file.length }, [file]);
      else {
        const size = Number(stats.size);
        await archive.add({ ...entry, type: "file", size }, partsOf(file, size, path)).finally(() => file.close());
      }
      if (inode && firstNames.size < MAX_HARD_LINKS) firstNames.set(inode, name);
    }
  }
  await archive.finish();
}

/** The size of all the files, or undefined if `signal` aborts first. */
export async function measureTree(source: string, signal: AbortSignal): Promise<number | undefined> {
  let bytes = 0;
  for await (const found of walk(rootOf(source), () => {})) {
    if (signal.aborted) return undefined;
    if ("stats" in found && found.stats.isFile()) bytes += Number(found.stats.size);
  }
  return bytes;
}

function rootOf(source: string): Place {
  return { path: toBytePath(source), name: toBytePath(basename(source) || ".") };
}

/** What a link holds, or the contents of a small file. */
async function load(path: BytePath, stats: BigIntStats): Promise<BytePath | Buffer | undefined> {
  if (stats.isSymbolicLink()) return readlink(onDisk(path), "latin1");
  if (!stats.isFile() || stats.size > SMALL_FILE_BYTES) return undefined;
  const file = await open(onDisk(path), READ_FLAGS);
  return readUpTo(file, Number(stats.size)).finally(() => file.close());
}

/** The header has promised `size`, so a file that grows meanwhile is cut there. */
async function* partsOf(file: FileHandle, size: number, path: BytePath): AsyncGenerator<Buffer> {
  try {
    for (let left = size; left > 0; ) {
      const part = await readUpTo(file, Math.min(left, BULK_FRAME_BYTES));
      if (part.length === 0) throw new Error("it became shorter while it was being copied");
      left -= part.length;
      yield part;
    }
  } catch (error) {
    throw fileError("read", readable(path), error);
  }
}

async function readUpTo(file: FileHandle, size: number): Promise<Buffer> {
  const buffer = Buffer.allocUnsafe(size);
  let length = 0;
  for (let bytesRead = 1; bytesRead > 0 && length < size; length += bytesRead)
    ({ bytesRead } = await file.read(buffer, length, size - length));
  return buffer.subarray(0, length);
}

/** Gathers tar-stream's many small pieces into frames. It flows freely, and the waits here pace it. */
class Archive {
  private readonly pack = tar.pack();
  private readonly ended = new Deferred();
  private pieces: Uint8Array[] = [];
  private bytes = 0;

  constructor(private readonly listener: PackListener) {
    this.pack.on("data", (piece) => {
      this.pieces.push(piece as Uint8Array);
      this.bytes += (piece as Uint8Array).length;
    });
    this.pack.on("end", this.ended.resolve).on("error", this.ended.reject);
  }

  async add(entry: Entry, parts: Iterable<Buffer> | AsyncIterable<Buffer> = []): Promise<void> {
    const added = new Deferred();
    const body = this.pack.entry(toHeader(entry), (error) => (error ? added.reject(error) : added.resolve()));
    for await (const part of parts) {
      body.write(part);
      this.listener.progress?.(part.length, 0);
      if (this.bytes >= BULK_FRAME_BYTES) await this.flush();
    }
    if (entry.type === "file") body.end(undefined);
    await added.promise;
    if (entry.type !== "directory") this.listener.progress?.(0, 1);
    if (this.bytes >= SMALL_FILE_BYTES) await this.flush();
  }

  async finish(): Promise<void> {
    this.pack.finalize();
    await this.ended.promise;
    await this.flush();
  }

  private async flush(): Promise<void> {
    const [only, second] = this.pieces;
    const bytes = only && !second ? only : Buffer.concat(this.pieces);
    this.pieces = [];
    this.bytes = 0;
    for (let at = 0; at < bytes.length; at += BULK_FRAME_BYTES)
      await this.listener.write(bytes.subarray(at, at + BULK_FRAME_BYTES));
  }
}
