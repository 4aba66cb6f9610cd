// The backend's view of the cluster, when its link to the API server misbehaves.
import { describe, test } from "vitest";
import { type Call, startApiProxy } from "./support/api-proxy.js";
import { kubectl } from "./support/kubectl.js";
import { NO_NODE, request, scratch } from "./support/scratch-backend.js";

const status = (code: number) =>
  `${JSON.stringify({ type: "ERROR", object: { kind: "Status", code, message: "broken" } })}\n`;
const ENDINGS: Record<string, (watch: Call) => void> = {
  410: ({ response }) => response.end(status(410)),
  500: ({ response }) => response.end(status(500)),
  "a reset": ({ response }) => response.socket.resetAndDestroy(),
  "half a line": ({ response }) => response.end('{"type": "MODI'),
  silence: () => {},
};

describe.concurrent("the link to the API server", () => {
  test.for(Object.keys(ENDINGS))(
    "a pod's deletion is noticed though its watch ends with %s",
    async (ending, { expect, onTestFinished }) => {
      const place = await scratch(onTestFinished);
      const proxy = await startApiProxy(onTestFinished);
      const backend = await place.open({ ...NO_NODE, ...proxy.settings });
      const { id } = await backend.create(request("web"));
      await expect.poll(() => backend.get(id).state.reason).toContain("Waiting for a node");

      const [watch] = proxy.openWatches("pods");
      watch.mute();
      await backend.pause(id);
      await kubectl(["-n", place.namespace, "wait", "--for=delete", `pod/${id}-0`]);
      ENDINGS[ending](watch);
      await expect.poll(() => backend.get(id).state.kind).toBe("paused");
      await expect.poll(() => proxy.openWatches("pods")).toHaveLength(1);
    },
  );

  test("retries back off while the server refuses, and then recover", async ({ expect, onTestFinished }) => {
    const place = await scratch(onTestFinished);
    const proxy = await startApiProxy(onTestFinished);
    const [cutOff, other] = [await place.open({ ...NO_NODE, ...proxy.settings }), await place.open(NO_NODE)];
    await expect.poll(() => proxy.openWatches("statefulsets")).toHaveLength(1);
    const times: number[] = [];
    proxy.intercept = ({ kind, response }) => {
      if (kind !== "statefulsets") return false;
      times.push(performance.now());
      response.writeHead(403).end();
      return true;
    };
    proxy.openWatches("statefulsets")[0].response.destroy();
    const { id } = await other.create(request("web"));
    await expect.poll(() => times.length).toBeGreaterThanOrEqual(5);
    // A slow machine can only lengthen this.
    expect(times[4] - times[3]).toBeGreaterThan(900);
    proxy.intercept = () => false;
    await expect.poll(() => cutOff.get(id)?.name).toBe("web");
  });

  test("a replica whose watches lag finds a session and a token that another has just made", async ({
    expect,
    onTestFinished,
  }) => {
    const place = await scratch(onTestFinished);
    const proxy = await startApiProxy(onTestFinished);
    proxy.intercept = ({ isWatch }) => isWatch;
    const [lagging, other] = [await place.open({ ...NO_NODE, ...proxy.settings }), await place.open(NO_NODE)];
    const { id } = await other.create(request("Web"));
    const token = { id: "abcdefghjkmn", hash: "00", kind: "token", user: "ada", admin: false, createdAt: 1 } as const;
    await other.credentials.addToken(token);
    expect(await lagging.refresh("web", "someone-else")).toBeUndefined();
    expect(await lagging.refresh("web", "ada")).toMatchObject({ id });
    expect(await lagging.credentials.findToken(token.id)).toEqual(token);
  });

  test("a flood of unknown tokens costs few calls", async ({ expect, onTestFinished }) => {
    const place = await scratch(onTestFinished);
    const proxy = await startApiProxy(onTestFinished);
    const { credentials } = await place.open(proxy.settings);
    const before = proxy.calls.length;
    const found = await Promise.all(Array.from({ length: 500 }, (_, n) => credentials.findToken(`unknown${n}`)));
    expect(found.filter(Boolean)).toEqual([]);
    expect(proxy.calls.length - before).toBeLessThan(50);
  });

  test("another replica leads once the leader is cut off, and by then the leader has stopped", async ({
    expect,
    onTestFinished,
  }) => {
    const place = await scratch(onTestFinished);
    const proxy = await startApiProxy(onTestFinished);
    const terms: [string, AbortSignal][] = [];
    (await place.open(proxy.settings)).lead((signal) => terms.push(["first", signal]));
    (await place.open()).lead((signal) => terms.push([terms[0][1].aborted ? "second" : "second, too early", signal]));
    proxy.intercept = () => true;
    for (const watch of proxy.openWatches("leases")) watch.mute();
    await expect.poll(() => terms.map(([who]) => who)).toEqual(["first", "second"]);
  });
});
