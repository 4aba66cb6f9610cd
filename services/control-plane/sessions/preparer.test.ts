// The preparer against a real agent connection that breaks, on a fake clock.
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { createSecureServer } from "node:http2";
import { expect, onTestFinished, test, vi } from "vitest";
import { createLogger } from "#lib/host/logger.js";
import { pskServerOptions } from "#lib/rpc/node/psk.js";
import { Router } from "#lib/rpc/node/router.js";
import { AgentService } from "#proto/netclode/v1/agent_pb.js";
import { Agents } from "../agents/agents.js";
import { sessionKey } from "../agents/session-key.js";
import { BufferBudget } from "../buffers/buffer-budget.js";
import { Preparer } from "./preparer.js";

test("the time-out counts from the agent's last sign of life, so a connection that breaks late in a clone is no failure", async () => {
  vi.useFakeTimers({ toFake: ["Date"] });
  onTestFinished(() => {
    vi.useRealTimers();
  });
  const [id, masterKey] = ["session", randomBytes(32)];
  const calls = [];
  const router = new Router((_call, run) => run({}));
  router.stream(AgentService.method.prepare, async (stream) => {
    calls.push(stream);
    stream.send({ progress: `Cloning, call ${calls.length}` });
    await once(stream.signal, "abort");
  });
  const server = createSecureServer(pskServerOptions(id, sessionKey(masterKey, id)), router.httpHandler());
  await once(server.listen(0, "127.0.0.1"), "listening");
  const address = { host: "127.0.0.1", port: server.address().port };
  const sandboxes = {
    agentKey: () => sessionKey(masterKey, id),
    get: () => ({ id, state: { kind: "running", address, boot: "1", isPrepared: false } }),
    watch: () => () => {},
    readSetup: async () => ({ repos: [], env: {} }),
  };
  const log = createLogger("silent");
  const agents = new Agents(sandboxes, new BufferBudget(2 ** 28, log));
  const seen = [];
  const preparer = new Preparer(sandboxes, agents, log, () => seen.push(preparer.progressOf(id)));
  onTestFinished(() => {
    preparer.close();
    agents.close();
    server.close();
  });

  preparer.update(id);
  await expect.poll(() => seen).toHaveLength(1);
  vi.setSystemTime(Date.now() + 600_000);
  calls[0].channel.abort();
  await expect.poll(() => seen.at(-1).text).toBe("Cloning, call 2");
  expect(seen.filter(({ hasFailed }) => hasFailed)).toEqual([]);

  server.close();
  agents.close();
  await expect
    .poll(() => {
      vi.setSystemTime(Date.now() + 10_000);
      return seen.at(-1);
    })
    .toEqual({ hasFailed: true, text: expect.stringContaining("does not answer") });
});
