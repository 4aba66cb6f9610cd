// A real agent's event stream, and the idle pause that listens to it. The local and the cluster tests both run it.
import { randomBytes } from "node:crypto";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { createLogger } from "#lib/host/logger.js";
import { AgentService } from "#proto/netclode/v1/agent_pb.js";
import { TerminalService } from "#proto/netclode/v1/terminal_pb.js";
import { followEvents } from "#services/control-plane/agents/agent-events.js";
import { Agents } from "#services/control-plane/agents/agents.js";
import { followAllAgents } from "#services/control-plane/agents/all-agent-events.js";
import { BufferBudget } from "#services/control-plane/buffers/buffer-budget.js";
import { pauseIdleSessions } from "#services/control-plane/idle/idle-pause.js";
import { Network } from "#services/control-plane/network/network.js";
import { UnpulledWork } from "#services/control-plane/projects/unpulled-work.js";
import { Sessions } from "#services/control-plane/sessions/sessions.js";
import { type OpenBackend, openForTest } from "../support/open-backend.js";

const log = createLogger("silent");
const NO_SIZE = { cpus: 0, memoryBytes: 0, diskBytes: 0 };

export function agentEventsSuite(open: OpenBackend) {
  /** `signal` aborts when the test ends. */
  async function readySession() {
    const backend = await openForTest(open);
    const { sandboxes, records } = backend;
    const agents = new Agents(sandboxes, new BufferBudget(2 ** 28, log));
    const sessions = await Sessions.open(
      backend,
      agents,
      new Network(backend, agents, log).agents,
      log,
      { ...NO_SIZE, sessionsPerUser: 0 },
      0,
    );
    const requestId = randomBytes(16).toString("hex");
    const setup = { repos: [], env: {} };
    const created = await sandboxes.create({
      requestId,
      owner: "ada",
      name: requestId,
      size: NO_SIZE,
      setup,
      maxPerOwner: 0,
    });
    const finished = new AbortController();
    onTestFinished(async () => {
      finished.abort();
      sessions.close();
      agents.close();
      await sandboxes.remove(created.id);
    });
    const sandbox = await sessions.waitUntilReady(created, false, finished.signal);
    return { sandboxes, records, agents, sandbox, signal: finished.signal };
  }

  describe("the agent's events", () => {
    test("a listener hears of idleness and of use, is no use itself, and hears nothing twice after a break", async () => {
      const { agents, sandbox, signal } = await readySession();
      const opened = vi.spyOn(agents, "openQuietChannel");
      const heard = [];
      const errors = [];
      const listener = {
        idleAfterSeconds: 2,
        onEvent: (event) => event.case === "idle" && heard.push(event.value.isIdle),
        onError: (error) => errors.push(error),
      };
      followEvents(agents, sandbox, listener, signal).catch(() => {});
      await expect.poll(() => heard.at(-1)).toBe(true);
      heard.length = 0;

      opened.mock.results[0].value.abort();
      await expect.poll(() => opened.mock.calls).toHaveLength(2);
      await agents.connectionTo(sandbox).call(TerminalService.method.listTerminals, {});
      await expect.poll(() => heard).toEqual([false, true]);
      expect(errors).toHaveLength(1);
    });

    test("the leader asks a busy agent nothing, and pauses it once it says that it is idle", async () => {
      const { sandboxes, records, agents, sandbox, signal } = await readySession();
      const connection = agents.connectionTo(sandbox);
      const type = (keys: string) =>
        connection.call(TerminalService.method.sendToTerminal, { data: Buffer.from(keys) });
      await type("for n in 1 2 3 4; do sleep 1; done; echo over-$n; sleep 600\r");
      const calls = vi.spyOn(connection, "call");
      const questions = () => calls.mock.calls.filter(([method]) => method === AgentService.method.getActivity);
      const unpulled = await UnpulledWork.open(records, { sandboxes, agents, log });
      const idlePause = pauseIdleSessions({ sandboxes, agents, unpulled, limitMs: 1_000, log }, signal);
      followAllAgents({ sandboxes, agents, idleAfterMs: 1_000, log }, [idlePause], signal);
      const screen = async () => (await connection.call(TerminalService.method.peekTerminal, {})).text;
      await expect.poll(screen).toContain("over-4");
      expect(questions()).toEqual([]);

      await type("\x03");
      await expect.poll(() => sandboxes.get(sandbox.id).state.kind, { timeout: 80_000 }).toBe("paused");
      expect(questions()).not.toEqual([]);
    });
  });
}
