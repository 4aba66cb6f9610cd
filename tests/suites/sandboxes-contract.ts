// What every backend must do. The local and the cluster tests both run it.
import { randomBytes } from "node:crypto";
import { describe, expect, onTestFinished, test } from "vitest";
import { Deferred } from "../../lib/base/waiting.js";
import { createLogger } from "../../lib/host/logger.js";
import { randomId } from "../../lib/host/random-id.js";
import { AgentService } from "../../proto/netclode/v1/agent_pb.js";
import { Agents, connectToAgent } from "../../services/control-plane/agents/agents.js";
import type { Backend } from "../../services/control-plane/backends/sandboxes.js";
import { BufferBudget } from "../../services/control-plane/buffers/buffer-budget.js";
import { pauseIdleSessions } from "../../services/control-plane/idle/idle-pause.js";
import { Sessions } from "../../services/control-plane/sessions/sessions.js";

const SLOW = { timeout: 80_000 };

/** `open` returns a backend on the same storage each time, as a restarted control plane would find it. */
export function backendContract(open: () => Promise<Backend>) {
  async function opened() {
    const backend = await open();
    onTestFinished(() => backend.close());
    return backend;
  }

  const request = (changes = {}) => ({
    requestId: randomBytes(16).toString("hex"),
    maxPerOwner: 0,
    owner: `${randomId()}@example.com`,
    name: "My_Session.1",
    size: { cpus: 0, memoryBytes: 0, diskBytes: 0 },
    setup: { repos: [], env: {} },
    ...changes,
  });

  async function created(backend: Backend, wanted = request()) {
    const sandbox = await backend.create(wanted);
    onTestFinished(async () => {
      const cleaner = await open();
      await cleaner.remove(sandbox.id).catch((error) => expect(error.reason).toBe("session-not-found"));
      await cleaner.close();
    });
    return sandbox;
  }

  async function reaches(backend: Backend, id: string, kind: string) {
    await expect.poll(() => backend.get(id)?.state, SLOW).toMatchObject({ kind });
    return backend.get(id).state;
  }

  describe("the backend contract", () => {
    test("a new sandbox is listed, runs an agent that holds its key, and is gone once removed", async () => {
      const backend = await opened();
      const changed = new Set();
      backend.watch((id) => changed.add(id));
      const wanted = request();
      const { id } = await created(backend, wanted);
      expect(id).toMatch(/^[a-z0-9]+$/);
      expect(backend.list()).toContainEqual(
        expect.objectContaining({ id, name: wanted.name, owner: wanted.owner, requestId: wanted.requestId }),
      );

      const { address } = await reaches(backend, id, "running");
      const ask = (key) => {
        const connection = connectToAgent(key, id, address);
        return connection.call(AgentService.method.getActivity, {}).finally(() => connection.close());
      };
      await expect.poll(() => ask(backend.credentials.masterKey), SLOW).toHaveProperty("idleSeconds");
      await expect(ask(randomBytes(32))).rejects.toMatchObject({ reason: "unavailable" });
      expect(changed).toContain(id);

      changed.clear();
      await backend.remove(id);
      expect(backend.get(id)).toBeUndefined();
      expect(await backend.refresh(id, wanted.owner)).toBeUndefined();
      expect(changed).toContain(id);
      await created(backend, request({ owner: wanted.owner }));
    });

    test("repeating a request gives the same sandbox, and a name is unique for its owner in any case", async () => {
      const backend = await opened();
      const wanted = request();
      const [first, second] = await Promise.all([created(backend, wanted), created(backend, wanted)]);
      expect(second.id).toBe(first.id);
      expect((await backend.create({ ...wanted, name: "other" })).id).toBe(first.id);
      const clash = request({ owner: wanted.owner, name: wanted.name.toUpperCase() });
      await expect(backend.create(clash)).rejects.toMatchObject({ reason: "already-exists" });
      expect(backend.list().filter(({ owner }) => owner === wanted.owner)).toHaveLength(1);
      expect((await created(backend)).id).not.toBe(first.id);
      expect((await backend.refresh("my_session.1", wanted.owner)).id).toBe(first.id);
    });

    test("pause and resume can be repeated, and a resumed sandbox is a new boot", async () => {
      const backend = await opened();
      const { id } = await created(backend);
      const { boot } = await reaches(backend, id, "running");
      await backend.markPrepared(id, boot, "");
      expect(backend.get(id).state).toMatchObject({ isPrepared: true });

      await backend.pause(id, { reason: "It was idle." });
      expect(await reaches(backend, id, "paused")).toMatchObject({ reason: "It was idle." });
      await backend.pause(id);
      await backend.resume(id);
      await backend.resume(id);
      expect((await reaches(backend, id, "running")).boot).not.toBe(boot);
      await backend.markPrepared(id, boot, "from the old boot");
      expect(backend.get(id).state.reason).not.toContain("old boot");
    });

    test("a guarded pause fails if the sandbox has changed since it was read", async () => {
      const backend = await opened();
      const { id } = await created(backend);
      await reaches(backend, id, "running");
      for (const change of [() => backend.keepAwake(id, new Date(Date.now() + 60_000)), () => backend.markUsed(id)]) {
        const { version } = backend.get(id);
        await change();
        await expect(backend.pause(id, { ifVersion: version })).rejects.toMatchObject({ reason: "conflict" });
      }
      expect(backend.get(id)).toMatchObject({ usedAt: expect.any(Date), state: { kind: "running" } });
    });

    test("a guarded removal takes only a sandbox that was never ready", async () => {
      const backend = await opened();
      const [unused, used] = await Promise.all([created(backend), created(backend)]);
      await backend.remove(unused.id, { onlyIfNeverReady: true });
      expect(backend.get(unused.id)).toBeUndefined();

      await backend.markPrepared(used.id, (await reaches(backend, used.id, "running")).boot, "");
      await backend.pause(used.id);
      await expect(backend.remove(used.id, { onlyIfNeverReady: true })).rejects.toMatchObject({ reason: "conflict" });
      await reaches(backend, used.id, "paused");
    });

    test("a call that sets out during the idle check is not cut off by the pause", async () => {
      const backend = await opened();
      const log = createLogger("silent");
      const agents = new Agents(backend, new BufferBudget(2 ** 28, log));
      const limitMs = 1_000;
      const noLimits = { sessionsPerUser: 0, cpus: 0, memoryBytes: 0, diskBytes: 0 };
      const sessions = new Sessions(backend, agents, log, noLimits, limitMs);
      const leading = new AbortController();
      onTestFinished(() => {
        leading.abort();
        sessions.close();
        agents.close();
      });
      const { id } = await created(backend);

      // The agent has said that it is idle, and the call sets out just before the leader acts on that.
      const outcome = new Deferred();
      const pause = async (pausedId, options) => {
        if (pausedId !== id) return;
        leading.abort();
        await sessions.reach(backend.get(id), false, new AbortController().signal);
        await backend.pause(id, options).then(outcome.resolve, outcome.reject);
      };
      const leader = Object.assign(Object.create(backend), { pause });
      pauseIdleSessions({ backend: leader, agents, limitMs, log }, leading.signal);
      await expect(outcome.promise).rejects.toMatchObject({ reason: "conflict" });
      expect(backend.get(id).state.kind).toBe("running");
    });

    test("sandboxes, their setup, tokens and the master key outlive the control plane", async () => {
      const before = await opened();
      const setup = { repos: [], env: { constructor: "a b\n'é'", EMPTY: "" } };
      const { id, createdAt } = await created(before, request({ setup }));
      const { boot } = await reaches(before, id, "running");
      const keepAwakeUntil = new Date("2099-01-02T03:04:05Z");
      await before.keepAwake(id, keepAwakeUntil);
      const token = { id: randomId(), hash: "0".repeat(64), kind: "token", user: "u", admin: false, createdAt: 1 };
      await before.credentials.addToken(token);
      await before.credentials.addToken(token);
      const first = await before.credentials.keepFirstToken("first");
      await before.close();

      const after = await opened();
      expect(after.get(id)).toMatchObject({ createdAt, keepAwakeUntil, state: { kind: "running", boot } });
      expect(await after.readSetup(id)).toEqual(setup);
      expect(Buffer.from(after.credentials.masterKey)).toEqual(Buffer.from(before.credentials.masterKey));
      expect(await after.credentials.keepFirstToken("second")).toBe(first);
      expect(await after.credentials.findToken(token.id)).toEqual(token);

      const removed = [];
      after.credentials.watchRemovals((tokenId) => removed.push(tokenId));
      const outcomes = await Promise.all([1, 2, 3].map(() => after.credentials.removeToken(token.id)));
      expect(outcomes.filter(Boolean)).toHaveLength(1);
      expect(await after.credentials.findToken(token.id)).toBeUndefined();
      await expect.poll(() => removed).toContain(token.id);
    });

    test("every write to an unknown sandbox says so", async () => {
      const backend = await opened();
      const id = randomId();
      for (const write of [
        () => backend.resume(id),
        () => backend.pause(id),
        () => backend.keepAwake(id, new Date()),
        () => backend.markUsed(id),
        () => backend.remove(id),
      ]) {
        await expect(write()).rejects.toMatchObject({ reason: "session-not-found" });
      }
    });
  });
}
