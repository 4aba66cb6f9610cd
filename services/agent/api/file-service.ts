// FileService: single files for the SDK, and archives for cp.
import { constants } from "node:fs";
import { mkdir, open, realpath, stat } from "node:fs/promises";
import { dirname } from "node:path";
import { withEnding } from "../../../lib/archive/destination.js";
import { toBytePath } from "../../../lib/archive/entry.js";
import { measureTree, packTree } from "../../../lib/archive/pack.js";
import { writeThroughDraft } from "../../../lib/archive/temp-file.js";
import { unpackTree } from "../../../lib/archive/unpack.js";
import { NetclodeError } from "../../../lib/base/errors.js";
import { fileError } from "../../../lib/host/file-error.js";
import type { ServerStream } from "../../../lib/rpc/stream.js";
import { BULK_FRAME_BYTES } from "../../../proto/limits.js";
import { FileService } from "../../../proto/netclode/v1/file_pb.js";
import type { Environment } from "../processes/environment.js";
import type { AgentRouter } from "../server.js";

const { method } = FileService;
const NEW_FILE_MODE = 0o644;

type Resolve = (typed: string) => string;

export function addFileService(router: AgentRouter, environment: Environment): void {
  const resolve: Resolve = (typed) => {
    if (typed.includes("\0")) throw new NetclodeError("invalid", "A path cannot hold a NUL character.");
    return withEnding(environment.resolve(typed), typed);
  };
  router.stream(method.getFile, (stream) => getFile(stream, resolve));
  router.stream(method.putFile, (stream) => putFile(stream, resolve));
  router.stream(method.download, (stream) => download(stream, resolve));
  router.stream(method.upload, (stream) => upload(stream, resolve));
}

async function getFile(stream: ServerStream<typeof method.getFile>, resolve: Resolve): Promise<void> {
  const path = resolve((await stream.first()).path);
  try {
    // Opening a pipe would otherwise wait for a writer, and hold one of Node's few file threads.
    const file = await open(path, constants.O_RDONLY | constants.O_NONBLOCK);
    try {
      if (!(await file.stat()).isFile()) throw notAFile(path);
      const parts = file.createReadStream({ highWaterMark: BULK_FRAME_BYTES, autoClose: false });
      for await (const data of parts) await stream.write({ data });
    } finally {
      await file.close();
    }
  } catch (error) {
    throw fileError("read", path, error);
  }
}

async function putFile(stream: ServerStream<typeof method.putFile>, resolve: Resolve): Promise<void> {
  const first = await stream.first();
  const named = resolve(first.path);
  if ((first.mode ?? 0) > 0o7777) throw new NetclodeError("invalid", "A mode may be at most 0o7777.");
  async function* parts(): AsyncGenerator<Uint8Array> {
    for (let request: typeof first | undefined = first; request; request = await stream.next()) {
      yield request.data;
      if (request.end) return;
    }
    throw new NetclodeError("invalid", `The stream ended without \`end\`, so ${named} was not written.`);
  }
  try {
    const path = await realpath(named).catch(() => named);
    const old = await stat(path).catch(() => undefined);
    if (/\/\.?$/.test(named) || (old && !old.isFile())) throw notAFile(named);
    if (!old) await mkdir(dirname(path), { recursive: true });
    await writeThroughDraft(toBytePath(path), parts(), (file) => file.chmod(first.mode ?? old?.mode ?? NEW_FILE_MODE));
  } catch (error) {
    throw fileError("write", named, error);
  }
  stream.send({});
}

async function download(stream: ServerStream<typeof method.download>, resolve: Resolve): Promise<void> {
  const { path, measure } = await stream.first();
  const source = resolve(path);
  const sendTotal = (bytes: number | undefined): void => {
    if (bytes !== undefined) stream.send({ frame: { case: "totalBytes", value: BigInt(bytes) } });
  };
  if (measure) void measureTree(source, stream.signal).then(sendTotal);
  await packTree(source, {
    write: (value) => stream.write({ frame: { case: "archive", value } }),
    skipped: (message, failed) => stream.write({ frame: { case: "skipped", value: { message, failed } } }),
  });
}

async function upload(stream: ServerStream<typeof method.upload>, resolve: Resolve): Promise<void> {
  const first = await stream.first();
  async function* archive(): AsyncGenerator<Uint8Array> {
    yield first.archive;
    for await (const request of stream) yield request.archive;
  }
  await unpackTree(archive(), { path: resolve(first.path), name: first.name });
  stream.send({});
}

function notAFile(path: string): NetclodeError {
  return new NetclodeError("invalid", `${path} is not a regular file.`);
}
