// Sandboxes that cannot start: each wait ends with Kubernetes' reason, and nothing is lost or left behind.
import { once } from "node:events";
import { createServer } from "node:http";
import { describe, expect, test } from "vitest";
import { getAll, getOne, kubectl, objectsOf } from "../support/kubectl.js";
import { NO_NODE, request, scratch } from "../support/scratch-backend.js";

const IMPATIENT = { NETCLODE_START_PATIENCE: "4s" };
const failed = (reason: RegExp) => ({ kind: "failed", reason: expect.stringMatching(reason) });

async function addQuota(namespace: string, hard: string) {
  await kubectl(["-n", namespace, "create", "quota", "small", `--hard=${hard}`]);
  await kubectl(["-n", namespace, "wait", "quota/small", "--for=jsonpath={.status.used}"]);
}

describe.concurrent("a sandbox that cannot start", () => {
  test.for([
    ["a malformed image", { NETCLODE_AGENT_IMAGE: "No Such:Image" }, /InvalidImageName.*No Such:Image/],
    [
      "no node that fits",
      { NETCLODE_DEFAULT_CPUS: "4000", NETCLODE_RESERVED_CPU_SHARE: "1" },
      /Waiting for a node.*Insufficient cpu/,
    ],
    ["a missing storage class", { NETCLODE_STORAGE_CLASS: "absent" }, /volume.*"absent" not found/],
    ["a missing runtime class", { NETCLODE_RUNTIME_CLASS: "absent" }, /RuntimeClass "absent" not found/],
  ])("says so for %s, and can be deleted", async ([, settings, reason], { expect, onTestFinished }) => {
    const place = await scratch(onTestFinished);
    const sandboxes = await place.openSandboxes({ ...IMPATIENT, ...settings });
    const { id } = await sandboxes.create(request("web"));
    await expect.poll(() => sandboxes.get(id).state).toEqual(failed(reason));
    await sandboxes.remove(id);
    await expect.poll(() => objectsOf(place.namespace)).toEqual([]);
  });

  test("says so for an image that cannot be pulled, and a resume moves it to a good one on the same volume", async ({
    expect,
    onTestFinished,
  }) => {
    const registry = createServer((_, response) => response.writeHead(404).end());
    await once(registry.listen(0, "127.0.0.1"), "listening");
    onTestFinished(() => {
      registry.close();
    });
    const place = await scratch(onTestFinished);
    const broken = await place.openSandboxes({
      ...IMPATIENT,
      NETCLODE_AGENT_IMAGE: `127.0.0.1:${registry.address().port}/absent:1`,
    });
    const { id } = await broken.create(request("web"));
    await expect.poll(() => broken.get(id).state).toEqual(failed(/ImagePull.*absent:1/));
    const volume = await getOne(place.namespace, "pvc", id);

    const mended = await place.openSandboxes(IMPATIENT);
    await mended.resume(id);
    expect(mended.get(id).state.kind).toBe("starting");
    await expect.poll(() => mended.get(id).state.kind).toBe("running");
    expect((await getOne(place.namespace, "pvc", id)).metadata.uid).toBe(volume.metadata.uid);
  });

  test("says so for a full quota of pods, and starts once there is room", async ({ expect, onTestFinished }) => {
    const place = await scratch(onTestFinished);
    await addQuota(place.namespace, "pods=0");
    const sandboxes = await place.openSandboxes();
    const { id } = await sandboxes.create(request("web"));
    await expect.poll(() => sandboxes.get(id).state).toEqual(failed(/exceeded quota: small/));
    await kubectl(["-n", place.namespace, "delete", "quota", "small"]);
    await sandboxes.resume(id);
    await expect.poll(() => sandboxes.get(id).state.kind).toBe("running");
  });

  test("is refused for a full quota of storage, which does not stop a resume", async ({ expect, onTestFinished }) => {
    const place = await scratch(onTestFinished);
    await addQuota(place.namespace, "requests.storage=1Gi");
    const sandboxes = await place.openSandboxes();
    const { id } = await sandboxes.create(request("first"));
    await sandboxes.pause(id);
    await expect(sandboxes.create(request("second"))).rejects.toMatchObject({
      reason: "limit",
      message: expect.stringMatching(/exceeded quota/),
    });
    await expect.poll(() => objectsOf(place.namespace)).toHaveLength(5);
    await sandboxes.resume(id);
    await expect.poll(() => sandboxes.get(id).state.kind).toBe("running");
  });

  test("a resume waits for the old pod to end, so there are never two", async ({ expect, onTestFinished }) => {
    const place = await scratch(onTestFinished);
    const sandboxes = await place.openSandboxes();
    const { id } = await sandboxes.create(request("web"));
    await expect.poll(() => sandboxes.get(id).state.kind).toBe("running");
    const { boot } = sandboxes.get(id).state;
    const holdPod = (finalizers) =>
      kubectl([
        "-n",
        place.namespace,
        "patch",
        "pod",
        `${id}-0`,
        "--type=merge",
        "-p",
        JSON.stringify({ metadata: { finalizers } }),
      ]);
    await holdPod(["netclode.dev/test"]);
    await sandboxes.pause(id);
    await sandboxes.resume(id);
    expect(sandboxes.get(id).state).toEqual({ kind: "starting", reason: "Waiting for the previous pod to end" });
    expect(await getAll(place.namespace, "pods")).toHaveLength(1);
    await holdPod(null);
    await expect.poll(() => sandboxes.get(id).state.kind).toBe("running");
    expect(sandboxes.get(id).state.boot).not.toBe(boot);
  });

  test("25 sessions deleted as soon as they are made leave nothing", async ({ expect, onTestFinished }) => {
    const place = await scratch(onTestFinished);
    const sandboxes = await place.openSandboxes({ NETCLODE_NODE_SELECTOR: '{"netclode.dev/test": "nowhere"}' });
    await Promise.all(
      Array.from({ length: 25 }, async (_, n) => sandboxes.remove((await sandboxes.create(request(`s${n}`))).id)),
    );
    expect(sandboxes.list()).toEqual([]);
    await expect.poll(() => objectsOf(place.namespace)).toEqual([]);
  });
});

describe.concurrent("a volume claim that someone has deleted", () => {
  test("stops a resume, which makes nothing", async ({ expect, onTestFinished }) => {
    const place = await scratch(onTestFinished);
    const sandboxes = await place.openSandboxes(NO_NODE);
    const { id } = await sandboxes.create(request("web"));
    await sandboxes.pause(id);
    await expect.poll(() => sandboxes.get(id).state.kind).toBe("paused");
    await kubectl(["-n", place.namespace, "delete", "pvc", id]);
    const before = await objectsOf(place.namespace);
    await expect(sandboxes.resume(id)).rejects.toMatchObject({
      reason: "session-failed",
      message: expect.stringContaining(`the volume claim ${place.namespace}/${id} was deleted`),
    });
    expect(await objectsOf(place.namespace)).toEqual(before);
    expect(sandboxes.get(id).state.kind).toBe("paused");
    await sandboxes.remove(id);
  });

  test("stops a pause, and keeps a member of the pool from becoming a home", async ({ expect, onTestFinished }) => {
    const place = await scratch(onTestFinished);
    const sandboxes = await place.openSandboxes({ NETCLODE_POOL_SIZE: "1" });
    const deleteClaim = (id) => kubectl(["-n", place.namespace, "delete", "pvc", id, "--wait=false"]);
    const pool = () => getAll(place.namespace, "statefulsets", "netclode.dev/phase=pool");
    await expect.poll(pool).toMatchObject([{ status: { readyReplicas: 1 } }]);
    const member = (await pool())[0].metadata.name;
    await deleteClaim(member);
    const { id } = await sandboxes.create(request("web"));
    expect(id).not.toBe(member);

    await expect.poll(() => sandboxes.get(id).state.kind).toBe("running");
    await deleteClaim(id);
    await expect(sandboxes.pause(id)).rejects.toThrow(/would lose its files/);
    expect(sandboxes.get(id).state.kind).toBe("running");
  });
});
