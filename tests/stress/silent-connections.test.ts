// These take as long as the real limits on silence do, so one test waits for all of them at once.
import { renameSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { useLocalHost } from "../support/local-host.js";
import { NetworkProxy } from "../support/network-proxy.js";

const host = useLocalHost();

/** Puts a proxy between the control plane and a session's agent. */
async function proxyAgent(id: string) {
  const socket = join(host.server.files.runtimeDir, `${id}.sock`);
  renameSync(socket, `${socket}2`);
  const proxy = await NetworkProxy.start({ path: `${socket}2` }, socket);
  onTestFinished(() => proxy.close());
  return proxy;
}

test("silence on either hop is noticed at both ends and mended, while an idle connection outlasts a proxy's time-out", async () => {
  const [nearId, farId, idleId] = [await host.session(), await host.session(), await host.session()];
  const farProxy = await proxyAgent(farId);
  // A new control plane dials through the proxy.
  await host.server.stop();
  await host.server.start();
  const near = await host.behindProxy();
  const idle = await host.behindProxy();
  idle.proxy.idleTimeoutMs = 6_500;
  const [nearShell, farShell, idleShell] = await Promise.all([
    near.user.shell([nearId]),
    host.shell([farId]),
    idle.user.shell([idleId]),
  ]);
  const { accepted } = idle.proxy;

  near.proxy.stall();
  farProxy.stall();
  const startedAt = Date.now();
  for (const shell of [nearShell, farShell]) shell.type("echo typed$((1+1))\r");
  await Promise.all([nearShell.waitFor("connection silent"), farShell.waitFor("session silent")]);
  await nearShell.waitFor("connection lost, reconnecting");
  await expect.poll(() => host.client().terminals.list(nearId)).toMatchObject([{ viewers: 0 }]);

  await expect.poll(() => Date.now() - startedAt).toBeGreaterThan(3 * idle.proxy.idleTimeoutMs);
  for (const proxy of [near.proxy, farProxy]) {
    proxy.mend();
    proxy.cut();
  }
  for (const shell of [nearShell, farShell]) {
    await shell.waitFor(/\ntyped2\n.*\$$/);
    expect(shell.text().split("typed2")).toHaveLength(2);
  }
  expect(await idleShell.run("echo awake")).toBe("awake");
  expect(idle.proxy.accepted).toBe(accepted);
});
