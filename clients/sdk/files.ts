// Reads and writes single files in a session.
import { NetclodeError } from "../../lib/base/errors.js";
import { abortable } from "../../lib/base/waiting.js";
import { FileService } from "../../proto/netclode/v1/file_pb.js";
import { type Content, framesOf, Gathered } from "./content.js";
import type { SessionRef } from "./session.js";
import type { Sessions, WaitOptions } from "./sessions.js";
import type { Rpc } from "./transport/rpc.js";

const { method } = FileService;

export interface ReadOptions extends WaitOptions {
  /** A larger file is an error. Default: 64 MiB. */
  maxBytes?: number | undefined;
}

export interface WriteOptions extends WaitOptions {
  /** Default: the old file's, or 0o644. */
  mode?: number | undefined;
}

/** A path is relative to the workspace, absolute, or starts with "~". Each method resumes a paused session. */
export class Files {
  /** @internal */
  constructor(
    private readonly rpc: Rpc,
    private readonly sessions: Sessions,
  ) {}

  async read(session: SessionRef, path: string, options: ReadOptions = {}): Promise<Uint8Array> {
    return (await this.gather(session, path, options)).bytes();
  }

  /** Decodes the file as UTF-8. */
  async readText(session: SessionRef, path: string, options: ReadOptions = {}): Promise<string> {
    return (await this.gather(session, path, options)).text();
  }

  /** A file of any size, in parts, at the pace of the loop that takes them. */
  async *readStream(session: SessionRef, path: string, options: WaitOptions = {}): AsyncGenerator<Uint8Array, void> {
    const { id } = await this.sessions.ready(session, options);
    const stream = await this.rpc.open(method.getFile, { isBulk: true, signal: options.signal });
    try {
      stream.send({ session: id, path });
      stream.link.end();
      for await (const { data } of stream) yield data;
    } finally {
      stream.link.abort();
    }
  }

  /** Makes the folders above the file. The old file stays until all of the new one has arrived. */
  async write(session: SessionRef, path: string, content: Content, options: WriteOptions = {}): Promise<void> {
    const { mode, signal } = options;
    if (mode !== undefined && (mode & 0o7777) !== mode)
      throw new NetclodeError("invalid", `${mode} is not a mode. Write it like 0o755.`);
    const { id } = await this.sessions.ready(session, options);
    const stream = await this.rpc.open(method.putFile, { isBulk: true, signal });
    const send = async (): Promise<void> => {
      stream.send({ session: id, path, mode });
      for await (const data of framesOf(content)) await stream.write({ data });
      stream.send({ end: true });
      stream.link.end();
    };
    try {
      // The answer can be an error that comes while `content` has nothing to give.
      await abortable(Promise.all([send(), stream.first()]), signal);
    } catch (error) {
      throw NetclodeError.from(error, "failed");
    } finally {
      stream.link.abort();
    }
  }

  private async gather(session: SessionRef, path: string, options: ReadOptions): Promise<Gathered> {
    const contents = new Gathered(path, "Use readStream, or raise maxBytes.", options.maxBytes);
    for await (const data of this.readStream(session, path, options)) contents.add(data);
    return contents;
  }
}
