// FileService: single files for the SDK, and archives for cp.

import { withFolderSuffix } from "#lib/archive/destination.js";
import { measureTree, packTree } from "#lib/archive/pack.js";
import { unpackTree } from "#lib/archive/unpack.js";
import { NetclodeError } from "#lib/base/errors.js";
import type { ServerStream } from "#lib/rpc/stream.js";
import { FileService } from "#proto/netclode/v1/file_pb.js";
import { readFileInParts, writeFileFromParts } from "../files/single-file.js";
import type { Environment } from "../processes/environment.js";
import type { AgentRouter } from "./router.js";

const { method } = FileService;

/** Turns a path as the user typed it into an absolute one. */
type Resolve = (typed: string) => string;

export function addFileService(router: AgentRouter, environment: Environment): void {
  const resolve: Resolve = (typed) => {
    if (typed.includes("\0")) throw new NetclodeError("invalid", "A path cannot hold a NUL character.");
    return withFolderSuffix(environment.resolve(typed), typed);
  };
  router.stream(method.getFile, (stream) => getFile(stream, resolve));
  router.stream(method.putFile, (stream) => putFile(stream, resolve));
  router.stream(method.download, (stream) => download(stream, resolve));
  router.stream(method.upload, (stream) => upload(stream, resolve));
}

async function getFile(stream: ServerStream<typeof method.getFile>, resolve: Resolve): Promise<void> {
  const path = resolve((await stream.first()).path);
  await readFileInParts(path, (data) => stream.write({ data }));
}

async function putFile(stream: ServerStream<typeof method.putFile>, resolve: Resolve): Promise<void> {
  const first = await stream.first();
  const path = resolve(first.path);
  if ((first.mode ?? 0) > 0o7777) throw new NetclodeError("invalid", "A mode may be at most 0o7777.");
  async function* parts(): AsyncGenerator<Uint8Array> {
    let request: typeof first | undefined = first;
    while (request) {
      yield request.data;
      if (request.end) return;
      request = await stream.next();
    }
    throw new NetclodeError("invalid", `The stream ended without \`end\`, so ${path} was not written.`);
  }
  await writeFileFromParts(path, parts(), first.mode);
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
