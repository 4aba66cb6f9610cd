// The backend's view of the cluster, when its connection to the API server misbehaves.
import { describe, test } from "vitest";
import { TOKEN_RECORDS } from "#services/control-plane/auth/token-record.js";
import { type Call, startApiProxy } from "../support/api-proxy.js";
import { kubectl } from "../support/kubectl.js";
import { NO_NODE, request, scratch } from "../support/scratch-backend.js";

const status = (code: number) =>
  `${JSON.stringify({ type: "ERROR", object: { kind: "Status", code, message: "broken" } })}\n`;
const ENDINGS: Record<string, (watch: Call) => void> = {
  410: ({ response }) => response.end(status(410)),
  500: ({ response }) => response.end(status(500)),
  "a reset": ({ response }) => response.socket.resetAndDestroy(),
  "half a line": ({ response }) => response.end('{"type": "MODI'),
  silence: () => {},
};

describe.concurrent("the connection to the API server", () => {
  test.for(Object.keys(ENDINGS))(
    "a pod's deletion is noticed though its watch ends with %s",
    async (ending, { expect, onTestFinished }) => {
      const place = await scratch(onTestFinished);
      const proxy = await startApiProxy(onTestFinished);
      const sandboxes = await place.openSandboxes({ ...NO_NODE, ...proxy.settings });
      const { id } = await sandboxes.create(request("web"));
      await expect.poll(() => sandboxes.get(id).state.reason).toContain("Waiting for a node");

      const [watch] = proxy.openWatches("pods");
      watch.mute();
      await sandboxes.pause(id);
      await kubectl(["-n", place.namespace, "wait", "--for=delete", `pod/${id}-0`]);
      ENDINGS[ending](watch);
      await expect.poll(() => sandboxes.get(id).state.kind).toBe("paused");
      await expect.poll(() => proxy.openWatches("pods")).toHaveLength(1);
    },
  );

  test("retries back off while the server refuses, and then recover", async ({ expect, onTestFinished }) => {
    const place = await scratch(onTestFinished);
    const proxy = await startApiProxy(onTestFinished);
    const [cutOff, other] = [
      await place.openSandboxes({ ...NO_NODE, ...proxy.settings }),
      await place.openSandboxes(NO_NODE),
    ];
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
    const laggingTokens = await lagging.records.open(TOKEN_RECORDS);
    const { id } = await other.sandboxes.create(request("Web"));
    const token = { id: "abcdefghjkmn", hash: "00", kind: "token", user: "ada", admin: false, createdAt: 1 } as const;
    await (await other.records.open(TOKEN_RECORDS)).add(token);
    expect(await lagging.sandboxes.refresh("web", "someone-else")).toBeUndefined();
    expect(await lagging.sandboxes.refresh("web", "ada")).toMatchObject({ id });
    expect(await laggingTokens.find(token.id)).toEqual(token);
  });

  test("a flood of unknown tokens costs few calls", async ({ expect, onTestFinished }) => {
    const place = await scratch(onTestFinished);
    const proxy = await startApiProxy(onTestFinished);
    const tokens = await (await place.open(proxy.settings)).records.open(TOKEN_RECORDS);
    const before = proxy.calls.length;
    const found = await Promise.all(Array.from({ length: 500 }, (_, n) => tokens.find(`unknown${n}`)));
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
    (await place.open(proxy.settings)).leadership.lead((signal) => terms.push(["first", signal]));
    (await place.open()).leadership.lead((signal) =>
      terms.push([terms[0][1].aborted ? "second" : "second, too early", signal]),
    );
    proxy.intercept = () => true;
    for (const watch of proxy.openWatches("leases")) watch.mute();
    await expect.poll(() => terms.map(([who]) => who)).toEqual(["first", "second"]);
  });
});
