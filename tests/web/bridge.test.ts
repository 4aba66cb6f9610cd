import { once } from "node:events";
import { readdirSync } from "node:fs";
import { expect, onTestFinished, test } from "vitest";
import { WebSocket } from "ws";
import { openWebSocket } from "#clients/sdk/node/transport/http1-fallback.js";
import { Stream } from "#lib/rpc/stream.js";
import { TerminalService } from "#proto/netclode/v1/terminal_pb.js";
import { useLocalHost } from "../support/local-host.js";

const host = useLocalHost();
const WATCH = "/netclode.v1.SessionService/WatchSessions";

function dial(path: string, headers = {}) {
  const socket = new WebSocket(host.url.replace("http", "ws") + path, { headers });
  onTestFinished(() => socket.terminate());
  return socket;
}

test("another origin, an unknown host name and an unknown method get no WebSocket", async () => {
  await expect(once(dial(WATCH, { origin: "http://127.0.0.1:1" }), "open")).rejects.toThrow("403");
  await expect(once(dial(WATCH, { origin: "null" }), "open")).rejects.toThrow("403");
  await expect(once(dial(WATCH, { host: "rebound.test", origin: "http://rebound.test" }), "open")).rejects.toThrow(
    "403",
  );
  await expect(once(dial(`${WATCH}?token=x`), "open")).rejects.toThrow("404");
  await once(dial(WATCH, { origin: host.url }), "open");
});

test("a first frame that is no valid token, or a later one that is no envelope, gets its reason", async () => {
  const answerTo = async (...frames: (string | Buffer)[]) => {
    const socket = dial(WATCH);
    await once(socket, "open");
    for (const frame of frames) socket.send(frame);
    return String((await once(socket, "message"))[0]);
  };
  const signedIn = JSON.stringify({ token: host.adminToken });
  for (const first of ["{", '{"token":7}', '{"token":"ncl_wrong"}', Buffer.from(signedIn)]) {
    expect(await answerTo(first)).toContain("unauthenticated");
  }
  expect(await answerTo(signedIn, "more text")).toContain("Only the first frame may be text");
  expect(await answerTo(signedIn, Buffer.of(0, 255, 255, 255, 255))).toContain("resource_exhausted");
});

test.runIf(process.platform === "linux")("200 dropped attaches leave no viewer and no descriptor behind", async () => {
  const session = await host.session();
  const { terminals } = host.client();
  await terminals.send(session, "");
  const descriptors = () => readdirSync(`/proc/${host.server.status().pid}/fd`).length;
  const before = descriptors();
  const { attach } = TerminalService.method;
  for (let count = 0; count < 200; count++) {
    const channel = await openWebSocket({ url: host.url, token: host.adminToken }, attach, undefined);
    const stream = new Stream(channel, attach.output, attach.input);
    stream.send({ session, frame: { case: "open", value: {} } });
    expect((await stream.first()).frame.case).toBe("opened");
    channel.abort();
  }
  await expect.poll(() => terminals.list(session)).toMatchObject([{ viewers: 0 }]);
  await expect.poll(descriptors).toBeLessThanOrEqual(before);
});
