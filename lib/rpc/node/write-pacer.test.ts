import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { createServer } from "node:http2";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { KIB, MIB } from "#proto/limits.js";
import { TerminalService } from "#proto/netclode/v1/terminal_pb.js";
import { Http2Channel } from "./http2-channel.js";
import { Http2Connection } from "./http2-connection.js";
import { HTTP2_OPTIONS, superviseConnection } from "./http2-settings.js";

const FLOOD_FRAMES = 16;

/** A server that floods each call at once, and also sends back whatever it gets. */
async function connectToFloodingServer() {
  const folder = mkdtempSync(join(tmpdir(), "ncl-pacer-"));
  const path = join(folder, "socket");
  const server = createServer(HTTP2_OPTIONS).on("session", (session) => superviseConnection(session));
  server.on("stream", (stream) => {
    const channel = Http2Channel.server(stream);
    for (let frame = 0; frame < FLOOD_FRAMES; frame++) channel.send(Buffer.alloc(128 * KIB));
    channel.listen({ message: (message) => channel.send(message), end: () => channel.end() });
  });
  await once(server.listen(path), "listening");
  const connection = new Http2Connection("http://localhost", MIB, { path, isNearAndLight: true });
  onTestFinished(() => {
    connection.close();
    server.close();
    rmSync(folder, { recursive: true, force: true });
  });
  return () => connection.openChannel(TerminalService.method.attach);
}

async function expectEchoed(channel, messages: Buffer[]) {
  const received = [];
  const ended = new Promise((end) => channel.listen({ message: (message) => received.push(message), end }));
  for (const message of messages) {
    if (!channel.send(message)) await channel.drained();
  }
  channel.end();
  expect(await ended).toBeUndefined();
  expect(Buffer.concat(received.slice(FLOOD_FRAMES)).equals(Buffer.concat(messages))).toBe(true);
}

test("large and tiny messages all arrive, in order, while the peer writes more than the kernel buffers", async () => {
  const open = await connectToFloodingServer();
  const messages = (count: number, bytes: number) => Array.from({ length: count }, () => randomBytes(bytes));
  const calls = [messages(8, MIB / 2), messages(8, MIB / 2), messages(2_000, 1)];
  await Promise.all(calls.map((sent) => expectEchoed(open(), sent)));
});

test("calls that are given up with data unsent do not hold up later ones", async () => {
  const open = await connectToFloodingServer();
  for (let round = 0; round < 3; round++) {
    const abandoned = open();
    abandoned.send(Buffer.alloc(MIB));
    abandoned.abort();
    await expectEchoed(open(), [randomBytes(256 * KIB)]);
  }
});
