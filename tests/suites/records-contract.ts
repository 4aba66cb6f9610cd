// What every backend's record store must do. The local and the cluster tests both run it.
import * as v from "valibot";
import { describe, expect, test } from "vitest";
import { randomId } from "#lib/host/random-id.js";
import { TOKEN_RECORDS } from "#services/control-plane/auth/token-record.js";
import { type OpenBackend, openForTest } from "../support/open-backend.js";

/** A type that no other test uses. */
function counterType() {
  return { name: `counter${randomId()}`, version: 1, schema: v.object({ id: v.string(), count: v.number() }) };
}

const increment = (record) => ({ ...record, count: record.count + 1 });

export function recordsContract(open: OpenBackend) {
  const opened = async (type) => (await openForTest(open)).records.open(type);

  /** Opens a backend for `work` alone. */
  async function during(type, work) {
    const backend = await open();
    try {
      return await work(await backend.records.open(type));
    } finally {
      await backend.close();
    }
  }

  describe("the contract of the record store", () => {
    test("a watcher hears of each write, and the reads show it at once", async () => {
      const counters = await opened(counterType());
      const heard = [];
      const unwatch = counters.watch((id, record) => heard.push([id, record?.count]));
      await counters.add({ id: "a", count: 1 });
      await counters.add({ id: "a", count: 100 });
      expect(counters.list()).toEqual([{ id: "a", count: 1 }]);
      expect(await counters.update("a", increment)).toEqual({ id: "a", count: 2 });
      expect(counters.list()).toEqual([{ id: "a", count: 2 }]);
      expect(await counters.remove("a")).toBe(true);
      expect(counters.list()).toEqual([]);
      expect(await counters.update("a", increment)).toBeUndefined();
      unwatch();
      await counters.add({ id: "b", count: 1 });
      expect(heard).toEqual([
        ["a", 1],
        ["a", 2],
        ["a", undefined],
      ]);
    });

    test("updates made at once all count, and one that throws changes nothing", async () => {
      const counters = await opened(counterType());
      await counters.add({ id: "a", count: 0 });
      await Promise.all([1, 2, 3, 4].map(() => counters.update("a", increment)));
      await expect(counters.update("a", () => expect.fail("refused"))).rejects.toThrow("refused");
      expect(await counters.find("a")).toEqual({ id: "a", count: 4 });
    });

    test("types do not share records, and opening one twice gives the same records", async () => {
      const { records } = await openForTest(open);
      const [first, second] = [counterType(), counterType()];
      await (await records.open(first)).add({ id: "same", count: 1 });
      await (await records.open(second)).add({ id: "same", count: 2 });
      expect((await records.open(first)).list()).toEqual([{ id: "same", count: 1 }]);
      expect((await records.open(second)).list()).toEqual([{ id: "same", count: 2 }]);
    });

    test("a bad id and a record that is too large are refused", async () => {
      const counters = await opened(counterType());
      for (const id of ["", "../a", "A", "a".repeat(64)]) {
        await expect(counters.add({ id, count: 1 })).rejects.toMatchObject({ reason: "invalid" });
      }
      const large = { id: "a", count: 1, text: "x".repeat(256 * 1024) };
      await expect(counters.add(large)).rejects.toMatchObject({ reason: "limit" });
      expect(counters.list()).toEqual([]);
    });

    test("a newer version reads an older record, and an older one neither reads nor overwrites a newer", async () => {
      const older = counterType();
      const newer = { ...older, version: 2 };
      await during(older, (counters) => counters.add({ id: "a", count: 1 }));
      expect(await during(newer, (counters) => counters.update("a", increment))).toEqual({ id: "a", count: 2 });

      // Locally a whole file has the newer version, so the type does not open. A cluster hides the one record.
      const outcome = await during(older, async (counters) => {
        await counters.add({ id: "a", count: 100 });
        return (await counters.update("a", increment)) ?? (await counters.find("a")) ?? "hidden";
      }).catch(({ reason }) => reason);
      expect(["unsupported", "hidden"]).toContain(outcome);
      expect(await during(newer, (counters) => counters.list())).toEqual([{ id: "a", count: 2 }]);
    });

    test("tokens, the first token and the master key outlive the control plane", async () => {
      const before = await openForTest(open);
      const token = { id: randomId(), hash: "0".repeat(64), kind: "token", user: "u", admin: false, createdAt: 1 };
      await (await before.records.open(TOKEN_RECORDS)).add(token);
      await (await before.records.open(TOKEN_RECORDS)).add(token);
      const first = await before.records.keepFirstToken("first");
      await before.close();

      const { records } = await openForTest(open);
      const tokens = await records.open(TOKEN_RECORDS);
      expect(Buffer.from(records.masterKey)).toEqual(Buffer.from(before.records.masterKey));
      expect(await records.keepFirstToken("second")).toBe(first);
      await records.dropFirstToken();
      expect(await records.keepFirstToken("third")).toBe("third");
      expect(await tokens.find(token.id)).toEqual(token);

      const removed = [];
      tokens.watch((id, record) => removed.push([id, record]));
      const outcomes = await Promise.all([1, 2, 3].map(() => tokens.remove(token.id)));
      expect(outcomes.filter(Boolean)).toHaveLength(1);
      expect(await tokens.find(token.id)).toBeUndefined();
      await expect.poll(() => removed).toContainEqual([token.id, undefined]);
    });
  });
}

/** What a backend must do besides, if several control planes can use it at once. */
export function replicatedRecordsContract(open: OpenBackend) {
  test("replicas hear of each other's writes, lose no update, and only one removes a record", async () => {
    const type = counterType();
    const replicas = await Promise.all([1, 2, 3].map(async () => (await openForTest(open)).records.open(type)));
    const heard = [];
    replicas[2].watch((_id, record) => heard.push(record?.count));
    await replicas[0].add({ id: "a", count: 0 });
    await Promise.all([0, 1, 0, 1].map((index) => replicas[index].update("a", increment)));
    await expect.poll(() => heard.at(-1)).toBe(4);

    const outcomes = await Promise.all([0, 1].map((index) => replicas[index].remove("a")));
    expect(outcomes.filter(Boolean)).toHaveLength(1);
    await expect.poll(() => replicas.flatMap((counters) => counters.list())).toEqual([]);
    expect(heard.at(-1)).toBeUndefined();
  });
}
