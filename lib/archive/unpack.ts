// Unpacks a tar stream that may be hostile.
//
// Nothing lands outside the destination, because an entry is only ever made straight inside a folder that this
// copy has made or found to be a real one, no folder is ever replaced, and no symlink is ever followed.
import { chmod, link, lstat, lutimes, mkdir, symlink, unlink } from "node:fs/promises";
import { Readable } from "node:stream";
import tar from "tar-stream";
import { hasCode, messageOf, NetclodeError } from "#lib/base/errors.js";
import { printable } from "#lib/base/printable.js";
import { fileError } from "#lib/host/file-error.js";
import { type Destination, placeCopy } from "./destination.js";
import { type BytePath, type Entry, fromHeader, toBytePath, toFsPath, toText } from "./entry.js";
import { SMALL_FILE_BYTES } from "./pack.js";
import { makeViaTempFile, writeViaTempFile } from "./temp-file.js";
import { FILES_AT_ONCE } from "./walk.js";

const OWNER_BITS = 0o700;

/** `files` is 1 when an entry other than a folder has arrived. */
type Progress = (bytes: number, files: number) => void;

interface Folder {
  entry: Entry;
  path: BytePath;
  isMerged: boolean;
  /** The writes in this folder that have not finished. */
  pending: Set<Promise<void>>;
}

export async function unpackTree(
  archive: AsyncIterable<Uint8Array>,
  destination: Destination,
  progress: Progress = () => {},
): Promise<void> {
  const extract = tar.extract();
  const source = Readable.from(archive, { highWaterMark: 1 });
  source.on("error", (error) => extract.destroy(error));
  source.pipe(extract as unknown as NodeJS.WritableStream);
  const unpacker = new Unpacker(destination, progress);
  try {
    for await (const body of extract) {
      const entry = fromHeader(body.header);
      if (!entry) throw refusal(toBytePath(body.header.name), "is not a file, a folder or a link");
      if (entry.type !== "file") body.resume();
      await unpacker.add(entry, body as AsyncIterable<Uint8Array>);
    }
  } catch (error) {
    // If the source failed, its error gives the reason. The other one would say only that a file was cut short.
    const cause = source.errored ?? error;
    await unpacker.close().catch(() => {});
    throw cause instanceof NetclodeError ? cause : damaged(cause);
  } finally {
    source.destroy();
  }
  await unpacker.close();
}

class Unpacker {
  private root: { name: BytePath; path: BytePath } | undefined;
  /** From the root down to the folder of the latest entry. */
  private readonly folders: Folder[] = [];
  private readonly pending = new Set<Promise<void>>();
  private failure: NetclodeError | undefined;

  constructor(
    private readonly destination: Destination,
    private readonly progress: Progress,
  ) {}

  async add(entry: Entry, body: AsyncIterable<Uint8Array>): Promise<void> {
    const { path, isMerged } = this.root ? this.placeChild(entry) : await this.placeRoot(entry);
    while (this.pending.size >= FILES_AT_ONCE) await Promise.race(this.pending);
    if (this.failure) throw this.failure;
    try {
      if (entry.type === "directory") {
        if (!isMerged) await makeFolder(path);
        this.folders.push({ entry, path, isMerged, pending: new Set() });
        return;
      }
      if (entry.type === "symlink") this.inBackground(path, makeSymlink(path, entry));
      else if (entry.type === "link") await this.makeHardLink(path, entry);
      else if (entry.size > SMALL_FILE_BYTES) await makeFile(path, entry, this.partsOf(entry, body));
      else {
        const parts: Uint8Array[] = [];
        for await (const part of this.partsOf(entry, body)) parts.push(part);
        this.inBackground(path, makeFile(path, entry, parts));
      }
      this.progress(0, 1);
    } catch (error) {
      throw writeError(path, error);
    }
  }

  /** Waits for what is being written, and throws if any of it failed. */
  async close(): Promise<void> {
    while (this.folders.length > 0) this.leaveFolder();
    await Promise.all(this.pending);
    if (this.failure) throw this.failure;
    if (!this.root) throw damaged("it is empty");
  }

  private async placeRoot({ name, type }: Entry): Promise<{ path: BytePath; isMerged: boolean }> {
    const { path, isMerged } = await placeCopy(this.destination, type === "directory");
    if (isMerged && type !== "directory") throw refusal(name, "is not the folder that was asked for");
    this.root = { name, path: toBytePath(path) };
    return { path: this.root.path, isMerged };
  }

  private placeChild({ name }: Entry): { path: BytePath; isMerged: false } {
    const slash = name.lastIndexOf("/");
    const parent = name.slice(0, Math.max(0, slash));
    const child = name.slice(slash + 1);
    while (this.folders.length > 0 && this.folders.at(-1)?.entry.name !== parent) this.leaveFolder();
    const folder = this.folders.at(-1);
    if (!folder || !isPlainName(child)) throw refusal(name, "is not inside the folder that is being copied");
    return { path: `${folder.path}/${child}`, isMerged: false };
  }

  /** A folder gets its mode and time last: the mode may forbid writing in it, and each write changes its time. */
  private leaveFolder(): void {
    const { entry, path, isMerged, pending } = this.folders.pop() as Folder;
    const finish = async (): Promise<void> => {
      await Promise.all(pending);
      if (isMerged) return;
      await lutimes(toFsPath(path), new Date(), timeOf(entry));
      await chmod(toFsPath(path), entry.mode);
    };
    this.inBackground(path, finish());
  }

  /** Lets `task` run while later entries are read. If it fails, the next `add` or `close` throws. */
  private inBackground(path: BytePath, task: Promise<unknown>): void {
    const sets = [this.pending, this.folders.at(-1)?.pending];
    const done: Promise<void> = task
      .catch((error: unknown) => {
        this.failure ??= writeError(path, error);
      })
      .then(() => {
        for (const set of sets) set?.delete(done);
      });
    for (const set of sets) set?.add(done);
  }

  private async makeHardLink(path: BytePath, { name, target }: Entry): Promise<void> {
    const outside = (): Error => refusal(name, "is a hard link to something other than a file of the copy");
    if (!this.root || this.folders.length === 0 || !target.startsWith(`${this.root.name}/`)) throw outside();
    await Promise.all(this.pending);
    const steps = target.slice(this.root.name.length + 1).split("/");
    // Each step is checked with `lstat`, so that the path cannot lead out of the copy through a symlink.
    let original = this.root.path;
    for (const [at, step] of steps.entries()) {
      if (!isPlainName(step)) throw outside();
      original += `/${step}`;
      const stats = await lstat(toFsPath(original));
      const isExpectedKind = at === steps.length - 1 ? stats.isFile() : stats.isDirectory();
      if (!isExpectedKind) throw outside();
    }
    const usedTempPath = await makeViaTempFile(path, (tempPath) => link(toFsPath(original), tempPath));
    // If `path` was a name of that file already, the rename did nothing, and the temporary name is still there.
    await unlink(usedTempPath).catch(() => {});
  }

  private async *partsOf({ size }: Entry, body: AsyncIterable<Uint8Array>): AsyncGenerator<Uint8Array> {
    let bytes = 0;
    for await (const part of body) {
      bytes += part.length;
      this.progress(part.length, 0);
      yield part;
    }
    if (bytes !== size) throw new Error("the archive ends inside it");
  }
}

async function makeFolder(path: BytePath): Promise<void> {
  try {
    await mkdir(toFsPath(path), OWNER_BITS);
  } catch (error) {
    if (!hasCode(error, "EEXIST")) throw error;
    const stats = await lstat(toFsPath(path));
    if (!stats.isDirectory()) throw new Error("the copy has a folder there, and a file or link is in its way");
    if ((stats.mode & OWNER_BITS) !== OWNER_BITS) await chmod(toFsPath(path), stats.mode | OWNER_BITS);
  }
}

function makeFile(path: BytePath, entry: Entry, parts: Uint8Array[] | AsyncIterable<Uint8Array>): Promise<unknown> {
  return writeViaTempFile(path, parts, (file) =>
    Promise.all([file.chmod(entry.mode), file.utimes(new Date(), timeOf(entry))]),
  );
}

function makeSymlink(path: BytePath, entry: Entry): Promise<unknown> {
  return makeViaTempFile(path, async (tempPath) => {
    await symlink(toFsPath(entry.target), tempPath);
    await lutimes(tempPath, new Date(), timeOf(entry));
  });
}

/**
 * The time as `utimes` needs it. Node reads a negative number as "now", so a time before 1970 is given as a Date. It
 * also rounds down to whole microseconds, so half of one is added to make up for floating-point error.
 */
function timeOf({ mtimeSeconds }: Entry): Date | number {
  return mtimeSeconds < 0 ? new Date(mtimeSeconds * 1000) : mtimeSeconds + 5e-7;
}

/** Whether `name` can only mean an entry directly inside a folder. */
function isPlainName(name: BytePath): boolean {
  if (name === "" || name === "." || name === "..") return false;
  return process.platform !== "win32" || !/[\\:]/.test(name);
}

function writeError(path: BytePath, error: unknown): NetclodeError {
  const cause = hasCode(error, "EISDIR") ? "the copy has a file or link there, and a folder is in its way" : error;
  return fileError("write", printable(toText(path)), cause);
}

function refusal(name: BytePath, fault: string): NetclodeError {
  return new NetclodeError("invalid", `The copy was stopped, because ${printable(toText(name))} ${fault}.`);
}

function damaged(cause: unknown): NetclodeError {
  return new NetclodeError("invalid", `The copy was stopped, because its archive is damaged: ${messageOf(cause)}.`);
}
