// Places a tar stream that may be hostile.
//
// Nothing lands outside the destination, because an entry is only ever made straight inside a folder that this
// copy has made or found to be a real one, no folder is ever replaced, and no link is ever followed.
import { chmod, link, lstat, lutimes, mkdir, symlink, unlink } from "node:fs/promises";
import { Readable } from "node:stream";
import tar from "tar-stream";
import { hasCode, messageOf, NetclodeError } from "../base/errors.js";
import { printable } from "../base/printable.js";
import { fileError } from "../host/file-error.js";
import { type Destination, placeCopy } from "./destination.js";
import { type BytePath, type Entry, fromHeader, onDisk, readable, toBytePath } from "./entry.js";
import { SMALL_FILE_BYTES } from "./pack.js";
import { throughDraft, writeThroughDraft } from "./temp-file.js";
import { FILES_AT_ONCE } from "./walk.js";

const OWNER_BITS = 0o700;

/** `files` is 1 when a file or link has arrived. */
type Progress = (bytes: number, files: number) => void;

interface Folder {
  entry: Entry;
  path: BytePath;
  isMerged: boolean;
  /** What is still being written in it. */
  work: Set<Promise<void>>;
}

export async function unpackTree(
  archive: AsyncIterable<Uint8Array>,
  destination: Destination,
  progress: Progress = () => {},
): Promise<void> {
  const extract = tar.extract();
  const source = Readable.from(archive, { highWaterMark: 1 });
  source.on("error", (error) => extract.destroy(error)).pipe(extract as unknown as NodeJS.WritableStream);
  const tree = new Tree(destination, progress);
  try {
    for await (const body of extract) {
      const entry = fromHeader(body.header);
      if (!entry) throw refusal(toBytePath(body.header.name), "is not a file, a folder or a link");
      if (entry.type !== "file") body.resume();
      await tree.add(entry, body as AsyncIterable<Uint8Array>);
    }
  } catch (error) {
    // A file that was cut short knows only that, while the source knows why.
    const cause = source.errored ?? error;
    await tree.close().catch(() => {});
    throw cause instanceof NetclodeError ? cause : damaged(cause);
  } finally {
    source.destroy();
  }
  await tree.close();
}

class Tree {
  private root: { name: BytePath; path: BytePath } | undefined;
  /** From the root down to the folder of the latest entry. */
  private readonly folders: Folder[] = [];
  private readonly work = new Set<Promise<void>>();
  private failure: NetclodeError | undefined;

  constructor(
    private readonly destination: Destination,
    private readonly progress: Progress,
  ) {}

  async add(entry: Entry, body: AsyncIterable<Uint8Array>): Promise<void> {
    const { path, isMerged } = this.root ? this.placeChild(entry) : await this.placeRoot(entry);
    while (this.work.size >= FILES_AT_ONCE) await Promise.race(this.work);
    if (this.failure) throw this.failure;
    try {
      if (entry.type === "directory") {
        if (!isMerged) await makeFolder(path);
        this.folders.push({ entry, path, isMerged, work: new Set() });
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
    await Promise.all(this.work);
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
    const [parent, child] = [name.slice(0, Math.max(0, slash)), name.slice(slash + 1)];
    while (this.folders.length > 0 && this.folders.at(-1)?.entry.name !== parent) this.leaveFolder();
    const folder = this.folders.at(-1);
    if (!folder || !isPlainName(child)) throw refusal(name, "is not inside the folder that is being copied");
    return { path: `${folder.path}/${child}`, isMerged: false };
  }

  /** A folder gets its mode and time last, since writing in it needs the one and changes the other. */
  private leaveFolder(): void {
    const { entry, path, isMerged, work } = this.folders.pop() as Folder;
    const finish = async (): Promise<void> => {
      await Promise.all(work);
      if (isMerged) return;
      await lutimes(onDisk(path), new Date(), timeOf(entry));
      await chmod(onDisk(path), entry.mode);
    };
    this.inBackground(path, finish());
  }

  private inBackground(path: BytePath, task: Promise<unknown>): void {
    const sets = [this.work, this.folders.at(-1)?.work];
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
    await Promise.all(this.work);
    const steps = target.slice(this.root.name.length + 1).split("/");
    let first = this.root.path;
    for (const [at, step] of steps.entries()) {
      first += `/${step}`;
      const stats = isPlainName(step) ? await lstat(onDisk(first)) : undefined;
      if (!(at === steps.length - 1 ? stats?.isFile() : stats?.isDirectory())) throw outside();
    }
    // A rename between two names of one file does nothing, and so leaves the draft.
    await unlink(await throughDraft(path, (draft) => link(onDisk(first), draft))).catch(() => {});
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
    await mkdir(onDisk(path), OWNER_BITS);
  } catch (error) {
    if (!hasCode(error, "EEXIST")) throw error;
    const stats = await lstat(onDisk(path));
    if (!stats.isDirectory()) throw new Error("the copy has a folder there, and a file or link is in its way");
    if ((stats.mode & OWNER_BITS) !== OWNER_BITS) await chmod(onDisk(path), stats.mode | OWNER_BITS);
  }
}

function makeFile(path: BytePath, entry: Entry, parts: Uint8Array[] | AsyncIterable<Uint8Array>): Promise<unknown> {
  return writeThroughDraft(path, parts, (file) =>
    Promise.all([file.chmod(entry.mode), file.utimes(new Date(), timeOf(entry))]),
  );
}

function makeSymlink(path: BytePath, entry: Entry): Promise<unknown> {
  return throughDraft(path, async (draft) => {
    await symlink(onDisk(entry.target), draft);
    await lutimes(draft, new Date(), timeOf(entry));
  });
}

/** Node takes a negative number for the present, and cuts a time off at whole microseconds. */
function timeOf({ mtimeSeconds }: Entry): Date | number {
  return mtimeSeconds < 0 ? new Date(mtimeSeconds * 1000) : mtimeSeconds + 5e-7;
}

function isPlainName(name: BytePath): boolean {
  return !/^\.{0,2}$/.test(name) && !(process.platform === "win32" && /[\\:]/.test(name));
}

function writeError(path: BytePath, error: unknown): NetclodeError {
  const cause = hasCode(error, "EISDIR") ? "the copy has a file or link there, and a folder is in its way" : error;
  return fileError("write", printable(readable(path)), cause);
}

function refusal(name: BytePath, fault: string): NetclodeError {
  return new NetclodeError("invalid", `The copy was stopped, because ${printable(readable(name))} ${fault}.`);
}

function damaged(cause: unknown): NetclodeError {
  return new NetclodeError("invalid", `The copy was stopped, because its archive is damaged: ${messageOf(cause)}.`);
}
