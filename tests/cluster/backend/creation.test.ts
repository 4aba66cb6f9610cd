// Creating sessions and tending the pool, with replicas that race each other or die halfway.
import { describe, test } from "vitest";
import { Deferred } from "#lib/base/waiting.js";
import { startApiProxy } from "../support/api-proxy.js";
import { getAll, kubectl, objectsOf } from "../support/kubectl.js";
import { NO_NODE, request, scratch } from "../support/scratch-backend.js";

const setsIn = async (namespace: string, selector = "") =>
  (await getAll(namespace, "statefulsets", selector)).map((set) => set.metadata.name);
const poolOf = async (namespace: string) =>
  (await getAll(namespace, "statefulsets", "netclode.dev/phase=pool"))
    .filter((set) => set.spec.replicas === 1)
    .map((set) => set.metadata.name);
const setup = { repos: [], env: { COLOUR: "teal" } };

describe.concurrent("creating", () => {
  test("one request sent to two replicas at once gives one session, whatever names they pick", async ({
    expect,
    onTestFinished,
  }) => {
    const place = await scratch(onTestFinished);
    const replicas = [await place.openSandboxes(NO_NODE), await place.openSandboxes(NO_NODE)];
    const made = await Promise.all(
      [0, 1, 2, 3].map((n) => replicas[n % 2].create(request(`name-${n}`, { requestId: "same" }))),
    );
    expect(new Set(made.map(({ id }) => id)).size).toBe(1);
    expect(await setsIn(place.namespace)).toEqual([made[0].id]);
  });

  test("of two replicas that want one name at once, one gets it and the other leaves nothing", async ({
    expect,
    onTestFinished,
  }) => {
    const place = await scratch(onTestFinished);
    const replicas = [await place.openSandboxes(NO_NODE), await place.openSandboxes(NO_NODE)];
    const results = await Promise.allSettled(
      replicas.map((sandboxes, n) => sandboxes.create(request(["Web", "web"][n]))),
    );
    expect(results.map((result) => result.reason?.reason ?? "made").sort()).toEqual(["already-exists", "made"]);
    await expect.poll(() => objectsOf(place.namespace)).toHaveLength(6);
  });

  test.for(["0", "2"])(
    "with a pool of %s, requests to several replicas at once get no more than the owner's limit",
    async (poolSize, { expect, onTestFinished }) => {
      const place = await scratch(onTestFinished);
      const settings = { ...NO_NODE, NETCLODE_POOL_SIZE: poolSize };
      const replicas = [
        await place.openSandboxes(settings),
        await place.openSandboxes(settings),
        await place.openSandboxes(settings),
      ];
      await expect.poll(() => poolOf(place.namespace)).toHaveLength(Number(poolSize));
      await replicas[0].create(request("first"));
      const results = await Promise.allSettled(
        [0, 1, 2, 3, 4, 5].map((n) => replicas[n % 3].create(request(`racer-${n}`, { maxPerOwner: 3 }))),
      );
      const outcomes = results.map((result) => result.reason?.reason ?? "made").sort();
      expect(outcomes).toEqual(["limit", "limit", "limit", "limit", "made", "made"]);
      expect(await setsIn(place.namespace, "netclode.dev/phase!=pool")).toHaveLength(3);
      await replicas[1].create(request("web", { owner: "grace", maxPerOwner: 1 }));
    },
  );

  // A create makes six writes from nothing, and four from the pool.
  const deaths = [
    ...[1, 2, 3, 4, 5, 6].map((writes) => ["0", writes] as const),
    ...[1, 2, 3, 4].map((writes) => ["1", writes] as const),
  ];

  /** Starts a create on a replica whose connection dies for good just as its `writes`th write reaches the cluster. */
  async function dieAfter(place, writes: number, settings, onTestFinished, wanted) {
    const proxy = await startApiProxy(onTestFinished);
    const doomed = await place.openSandboxes({ ...settings, ...proxy.settings });
    const died = new Deferred();
    let count = 0;
    proxy.intercept = (call) => {
      if (call.isWatch || call.kind === "leases") return false;
      if (count >= writes) return true;
      if (call.method !== "GET" && ++count === writes) {
        call.mute();
        died.resolve();
      }
      return false;
    };
    doomed.create(wanted).catch(() => {});
    await died.promise;
  }

  test.for(deaths)(
    "with a pool of %s, a retry finishes a create that died after write %i",
    async ([poolSize, writes], { expect, onTestFinished }) => {
      const place = await scratch(onTestFinished);
      const settings = { ...NO_NODE, NETCLODE_POOL_SIZE: poolSize };
      const survivor = await place.openSandboxes(settings);
      await expect.poll(() => poolOf(place.namespace)).toHaveLength(Number(poolSize));
      await dieAfter(place, writes, settings, onTestFinished, request("web", { setup }));

      const { id } = await survivor.create(request("web", { setup }));
      expect(await survivor.readSetup(id)).toEqual(setup);
      await expect.poll(() => setsIn(place.namespace, "netclode.dev/phase!=pool")).toEqual([id]);
      await expect.poll(() => objectsOf(place.namespace, id)).toHaveLength(6);
    },
  );

  test("what a dead replica left unfinished is deleted, its name is freed, and finished sessions are kept", async ({
    expect,
    onTestFinished,
  }) => {
    const place = await scratch(onTestFinished);
    const survivor = await place.openSandboxes(NO_NODE);
    const kept = await survivor.create(request("kept"));
    await survivor.pause(kept.id);
    for (const writes of [1, 2, 3, 4, 5])
      await dieAfter(place, writes, NO_NODE, onTestFinished, request(`lost-${writes}`));
    await expect.poll(() => setsIn(place.namespace)).toHaveLength(6);
    expect(survivor.list().map(({ name }) => name)).toEqual(["kept"]);

    await expect.poll(() => objectsOf(place.namespace)).toHaveLength(5);
    expect(await objectsOf(place.namespace)).toContain(`persistentvolumeclaims/${kept.id}`);
    expect(await survivor.create(request("lost-5", { requestId: "another" }))).toMatchObject({ name: "lost-5" });
  });
});

describe.concurrent("the warm pool", () => {
  const POOL = { ...NO_NODE, NETCLODE_POOL_SIZE: "3" };

  test("gives each member to one caller, and refills", async ({ expect, onTestFinished }) => {
    const place = await scratch(onTestFinished);
    const replicas = [await place.openSandboxes(POOL), await place.openSandboxes(POOL)];
    await expect.poll(() => poolOf(place.namespace)).toHaveLength(3);
    const members = await poolOf(place.namespace);
    expect(replicas[0].list()).toEqual([]);

    const owners = ["a", "b", "c", "d", "e", "f"];
    const made = await Promise.all(
      owners.map((owner, n) =>
        replicas[n % 2].create(request("web", { owner, setup: { repos: [], env: { OWNER: owner } } })),
      ),
    );
    const ids = made.map(({ id }) => id);
    expect(new Set(ids).size).toBe(6);
    expect(ids).toEqual(expect.arrayContaining(members));
    for (const [n, id] of ids.entries()) expect((await replicas[0].readSetup(id)).env).toEqual({ OWNER: owners[n] });
    await expect.poll(() => poolOf(place.namespace)).toHaveLength(3);
  });

  test("is bypassed by a size of the user's own", async ({ expect, onTestFinished }) => {
    const place = await scratch(onTestFinished);
    const sandboxes = await place.openSandboxes(POOL);
    await expect.poll(() => poolOf(place.namespace)).toHaveLength(3);
    const members = await poolOf(place.namespace);
    const made = await sandboxes.create(request("big", { size: { cpus: 3, memoryBytes: 0, diskBytes: 0 } }));
    expect(made.size).toEqual({ cpus: 3, memoryBytes: 4 * 2 ** 30, diskBytes: 2 ** 30 });
    expect(members).not.toContain(made.id);
  });

  test("replaces outdated members once the new replica leads, but never one that was just claimed", async ({
    expect,
    onTestFinished,
  }) => {
    const place = await scratch(onTestFinished);
    const leader = await place.open(POOL);
    await expect.poll(() => poolOf(place.namespace)).toHaveLength(3);
    const outdated = await poolOf(place.namespace);

    const [newProxy, oldProxy] = [await startApiProxy(onTestFinished), await startApiProxy(onTestFinished)];
    const old = await place.openSandboxes({ ...POOL, ...oldProxy.settings });
    // The old replica must not win the lease.
    oldProxy.intercept = ({ kind, method }) => kind === "leases" && method === "PUT";
    await place.openSandboxes({ ...POOL, ...newProxy.settings, NETCLODE_DEFAULT_CPUS: "1" });
    const [retiring, claimed] = [new Deferred(), new Deferred()];
    newProxy.intercept = async ({ method }) => {
      if (method === "DELETE") {
        retiring.resolve();
        await claimed.promise;
      }
      return false;
    };
    await leader.close();
    await retiring.promise;
    const ids = [(await old.create(request("one"))).id, (await old.create(request("two"))).id];
    claimed.resolve();

    expect(outdated).toEqual(expect.arrayContaining(ids));
    await expect
      .poll(async () => (await poolOf(place.namespace)).filter((id) => !outdated.includes(id)))
      .toHaveLength(3);
    expect((await setsIn(place.namespace)).filter((id) => outdated.includes(id)).sort()).toEqual(ids.sort());
  });
});

test("a session of a newer format is listed with the reason, and never written to", async ({
  expect,
  onTestFinished,
}) => {
  const place = await scratch(onTestFinished);
  const sandboxes = await place.openSandboxes(NO_NODE);
  const { id } = await sandboxes.create(request("web"));
  await kubectl(["-n", place.namespace, "label", "--overwrite", "statefulset", id, "netclode.dev/format=99"]);
  await expect
    .poll(() => sandboxes.get(id).state)
    .toEqual({ kind: "failed", reason: expect.stringContaining("format 99") });
  for (const write of ["pause", "resume", "remove"])
    await expect(sandboxes[write](id)).rejects.toMatchObject({ reason: "unsupported" });
  expect(await setsIn(place.namespace)).toEqual([id]);
});
