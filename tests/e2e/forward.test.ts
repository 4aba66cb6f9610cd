// forward on the local backend, through restarts and the idle pause.
import { once } from "node:events";
import { createServer } from "node:net";
import { expect, onTestFinished, test } from "vitest";
import { exchange, forwardSuite, startForward } from "../support/forward-suite.js";
import { ownLocalHost, useLocalHost } from "../support/local-host.js";

const host = useLocalHost();

forwardSuite(() => host);

/** A local session shares the host's ports, so a server here needs no process in the sandbox. */
async function echoPort() {
  const server = createServer({ allowHalfOpen: true }, (socket) => socket.on("error", () => {}).pipe(socket));
  onTestFinished(() => void server.close());
  await once(server.listen(0, "127.0.0.1"), "listening");
  return { server, port: server.address().port };
}

test("outlives a crash of the control plane", async () => {
  const { port, output } = await startForward(host, await host.session(), (await echoPort()).port);
  await host.killServer();
  await expect.poll(() => output.stderr).toContain("Reconnected");
  expect(await exchange(port, "again")).toBe("again");
});

test("never listens on a port of a session that shares the host's, even a free one", async () => {
  const id = await host.session();
  const { server, port: free } = await echoPort();
  server.close();
  expect((await startForward(host, id, free)).port).not.toBe(free);
  expect(await host.run(["forward", id, `${free}:${free}`])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("shares its host's ports"),
  });
});

test("holds off the idle pause while it runs", async () => {
  const idle = ownLocalHost({ NETCLODE_IDLE_PAUSE: "2s" });
  const client = idle.client();
  const held = await client.sessions.create();
  const forward = await client.forward(held, [{ remote: (await echoPort()).port }]);
  const unused = await client.sessions.create();
  const statusOf = async (session) => (await client.sessions.get(session)).status;
  await expect.poll(() => statusOf(unused)).toBe("paused");
  expect(await exchange(forward.ports[0].local, "awake")).toBe("awake");
  await forward.close();
  await expect.poll(() => statusOf(held)).toBe("paused");
});
