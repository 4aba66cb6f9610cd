import { createHash, randomBytes } from "node:crypto";
import { once } from "node:events";
import { connect, createServer } from "node:net";
import { setImmediate as nextTurn } from "node:timers/promises";
import { expect, onTestFinished, test } from "vitest";
import { DownloadSockets } from "./download-sockets.js";
import { joinSockets } from "./join-sockets.js";

async function listen(onSocket) {
  const server = createServer({ allowHalfOpen: true }, onSocket);
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  return { host: "127.0.0.1", port: server.address().port, allowHalfOpen: true };
}

test("a reader that keeps stalling gets every byte through the reused buffer, after it has ended its own side", async () => {
  const data = randomBytes(24 * 2 ** 20);
  const source = await listen((socket) => socket.resume().on("end", () => socket.end(data)));
  let mostHeld = 0;
  const middle = await listen(async (client) => {
    const socket = new DownloadSockets().connectFor(client, source, (chunk) => {
      mostHeld = Math.max(mostHeld, client.writableLength + chunk.length);
    });
    await once(socket, "connect");
    joinSockets(client, socket);
  });
  const hash = createHash("sha256");
  for await (const chunk of connect(middle).end("go")) {
    hash.update(chunk);
    for (let turns = 0; turns < 5; turns++) await nextTurn();
  }
  expect(hash.digest("hex")).toBe(createHash("sha256").update(data).digest("hex"));
  expect(mostHeld).toBeLessThanOrEqual(2 ** 20);
});
