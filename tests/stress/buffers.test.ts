// What the control plane holds in memory: nothing for a caller without a token, and no more than its bound for anyone.
import { once } from "node:events";
import { truncateSync, writeFileSync } from "node:fs";
import { request as http1Request } from "node:http";
import { connect } from "node:http2";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { setImmediate as nextTurn } from "node:timers/promises";
import { beforeAll, expect, onTestFinished, test } from "vitest";
import { WebSocket } from "ws";
import { encodeEnvelope } from "#lib/rpc/envelope.js";
import { Http2Connection } from "#lib/rpc/node/http2-connection.js";
import { encode, methodPath } from "#lib/rpc/stream.js";
import { KIB, MIB } from "#proto/limits.js";
import { FileService } from "#proto/netclode/v1/file_pb.js";
import { SessionService } from "#proto/netclode/v1/session_pb.js";
import { TerminalService } from "#proto/netclode/v1/terminal_pb.js";
import { WorkspaceService } from "#proto/netclode/v1/workspace_pb.js";
import { useLocalHost } from "../support/local-host.js";

const BOUND = 32 * MIB;
const host = useLocalHost({ NETCLODE_BUFFER_MEMORY: "32Mi", NETCLODE_METRICS_LISTEN: "127.0.0.1:0" });
const { listSessions, getSession, watchSessions } = SessionService.method;
const { getFile } = FileService.method;
const BARE_TYPES = ["application/proto", "application/json"];
const GRPC_TYPES = ["grpc", "grpc+json", "grpc-web", "grpc-web+json"].map((type) => `application/${type}`);
const STREAM_TYPES = ["application/connect+proto", "application/connect+json"];
const envelope = (bytes: Uint8Array) => encodeEnvelope(bytes, Buffer.alloc);

let token: string;
let session: string;
beforeAll(async () => {
  token = await host.ok("tokens", "create", "heavy");
  session = await host.remote(token).ok("sessions", "create");
  const file = join(host.workspace(session), "large");
  writeFileSync(file, "");
  truncateSync(file, 24 * MIB);
});

async function metric(name: string) {
  const { metricsPort } = JSON.parse(/.*"metricsPort".*/.exec(host.log())[0]);
  const lines = (await (await fetch(`http://127.0.0.1:${metricsPort}/metrics`)).text()).split("\n");
  return Number(lines.find((line) => line.startsWith(`${name} `))?.slice(name.length));
}
const held = () => metric("netclode_buffered_bytes");

/**
 * Destroys HTTP/2 streams or sessions in a turn of their own. Code that awaited the end of a stream still runs inside
 * Node's parser, and resetting that stream and another from there corrupts the heap.
 */
async function drop(streams) {
  await nextTurn();
  for (const stream of streams) stream.destroy(new Error("The test is over."));
}

function http2(settings = {}) {
  const connection = connect(host.url, { settings, maxSessionMemory: 256 }).on("error", () => {});
  onTestFinished(() => drop([connection]));
  return (method, type: string, bearer = "") =>
    connection
      .request({
        ":method": "POST",
        ":path": methodPath(method),
        "content-type": type,
        authorization: `Bearer ${bearer}`,
      })
      .on("error", () => {});
}

/** The headers, body and trailers of a response as one text, since each protocol puts its status elsewhere. */
async function answerTo(stream) {
  let text = "";
  for (const event of ["response", "trailers"]) stream.on(event, (fields) => (text += JSON.stringify(fields)));
  stream.on("data", (chunk) => (text += chunk.toString("latin1")));
  await once(stream, "end");
  return text.replaceAll("%20", " ");
}

test("a request without a token is refused on every protocol, while its body has yet to come", async () => {
  const post = http2();
  const start = envelope(Buffer.alloc(MIB)).subarray(0, 100);
  for (const [method, types] of [
    [listSessions, [...BARE_TYPES, ...GRPC_TYPES]],
    [watchSessions, [...STREAM_TYPES, ...GRPC_TYPES]],
    [TerminalService.method.attach, [...STREAM_TYPES, ...GRPC_TYPES]],
  ]) {
    for (const type of types) {
      const stream = post(method, type);
      stream.write(start);
      expect(await answerTo(stream), `${method.name} ${type}`).toContain("The call has no token");
    }
  }

  const headers = { "content-type": "application/proto", "content-length": MIB };
  const request = http1Request(host.url + methodPath(listSessions), { method: "POST", headers });
  request.on("error", () => {}).write(start);
  expect((await once(request, "response"))[0].statusCode).toBe(401);
  request.destroy();

  const socket = new WebSocket(host.url.replace("http", "ws") + methodPath(watchSessions)).on("error", () => {});
  await once(socket, "open");
  socket.send(Buffer.alloc(16 * KIB), { fin: false });
  expect(String((await once(socket, "message"))[0])).toContain("unauthenticated");
  socket.terminate();
});

test("a malformed message is invalid, with the cause, on every protocol", async () => {
  const post = http2();
  for (const [method, types] of [
    [getSession, [...BARE_TYPES, ...GRPC_TYPES]],
    [watchSessions, [...STREAM_TYPES, ...GRPC_TYPES]],
    [TerminalService.method.attach, [...STREAM_TYPES, ...GRPC_TYPES]],
  ]) {
    for (const type of types) {
      const message = type.includes("json") ? Buffer.from('{"session": 5}') : Buffer.from([0x0a, 0x7f, 0x61]);
      const answer = await answerTo(
        post(method, type, token).end(BARE_TYPES.includes(type) ? message : envelope(message)),
      );
      expect(answer, type).toMatch(/invalid_argument|grpc-status"?: ?"?3\b/);
      expect(answer, type).toContain(`is not a valid ${method.input.name}`);
    }
  }
});

test("a request that is held back until its token is revoked does not run", async () => {
  const { tokens } = host.client();
  const { id, secret } = await tokens.create("brief");
  const stream = http2()(listSessions, "application/json", secret);
  stream.write("{");
  await expect.poll(() => metric('netclode_open_calls{method="ListSessions"}')).toBe(1);
  const answer = answerTo(stream);
  await tokens.revoke(id);
  stream.end("}");
  expect(await answer).toContain("revoked");
});

test("stalled downloads stay within the bound, the rest are told why, and nobody else is shut out", async () => {
  const user = host.remote(token).client();
  // These read nothing at all, so everything waits in the control plane.
  const post = http2({ initialWindowSize: 0 });
  const request = envelope(encode(getFile.input, { session, path: "large" }));
  const stall = () => post(getFile, "application/connect+proto", token).end(request);
  const stalled = Array.from({ length: 80 }, stall);
  await expect.poll(() => stalled.some(({ rstCode }) => rstCode > 0)).toBe(true);
  await expect.poll(held).toBeGreaterThan(0.75 * BOUND);
  expect(await held()).toBeLessThanOrEqual(BOUND);
  const connection = stalled.find(({ session }) => session).session;
  await expect.poll(() => connection.remoteSettings.initialWindowSize).toBe(256 * KIB);
  await expect(user.files.read(session, "large")).rejects.toMatchObject({
    reason: "limit",
    message: expect.stringContaining("your stalled or slow transfers hold"),
  });

  const shown = [];
  const terminal = await user.terminals.attach(session, {
    onOutput: (data) => {
      shown.push(Buffer.from(data));
    },
  });
  terminal.write("echo $((6*7))\r");
  await expect.poll(() => shown.join("")).toContain("42\r\n");
  expect(await host.client().files.read(session, "large")).toHaveLength(24 * MIB);

  await drop(stalled);
  await expect.poll(held).toBe(0);
  await expect.poll(() => connection.remoteSettings.initialWindowSize).toBe(4 * MIB);
  expect(await user.files.read(session, "large")).toHaveLength(24 * MIB);
});

test("a burst of reads whose answers would not fit together is served in turn", async () => {
  await expect.poll(held).toBe(0);
  const { workspace } = host.remote(token).client();
  const before = host.log();
  const reads = Array.from({ length: 150 }, () => workspace.read(session, "large"));
  await Promise.race(reads);
  // The client is busy for a moment, and takes no answers. The reads that wait must go on waiting.
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 600);
  await Promise.all(reads);
  expect(host.log().slice(before.length)).not.toContain("buffers are full");
});

test("unfinished requests and unread answers count too", async () => {
  await expect.poll(held).toBe(0);
  const post = http2();
  const unfinished = Array.from({ length: 40 }, () => post(listSessions, "application/proto", token));
  for (const stream of unfinished) stream.write(Buffer.alloc(MIB - 1));
  expect(await Promise.any(unfinished.map((stream) => buffer(stream).then(String)))).toContain(
    "buffers of 32 MiB are full",
  );
  await drop(unfinished);
  await expect.poll(held).toBe(0);

  const postDeaf = http2({ initialWindowSize: 0 });
  const { readFile } = WorkspaceService.method;
  const request = encode(readFile.input, { session, path: "large" });
  const unread = Array.from({ length: 80 }, () => postDeaf(readFile, "application/proto", token).end(request));
  await expect.poll(() => unread.some(({ rstCode }) => rstCode > 0)).toBe(true);
  expect(await held()).toBeLessThanOrEqual(BOUND);
  expect(host.log()).not.toContain('"level":"error"');
});

// This is last, since its downloads are still starting when it ends, and may fill the buffers for a moment after.
test("a download that is ended to free memory says so, once its reader goes on", async () => {
  const connection = new Http2Connection(host.url, MIB);
  onTestFinished(() => connection.close());
  // Half as many settle just at the bound once their windows have narrowed, and then none need be ended.
  const channels = Array.from({ length: 96 }, () => connection.openChannel(getFile, token));
  for (const channel of channels) channel.send(encode(getFile.input, { session, path: "large" }));
  await expect.poll(() => channels.some(({ signal }) => signal.aborted)).toBe(true);
  expect(channels.find(({ signal }) => signal.aborted).signal.reason).toMatchObject({
    reason: "limit",
    message: expect.stringContaining("buffers"),
  });
});
