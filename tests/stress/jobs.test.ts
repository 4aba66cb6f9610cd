// Jobs through floods, cut connections, crashes and a full disk.
import { once } from "node:events";
import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { describe, expect, test } from "vitest";
import { MIB } from "#proto/limits.js";
import { jobsSuite, sh, untilFile } from "../suites/jobs.js";
import { EXTRA } from "../support/extra-tag.js";
import { ownLocalHost, useLocalHost } from "../support/local-host.js";
import { agentPid } from "../support/proc.js";
import { onSmallDisk } from "../support/small-disk.js";

const host = useLocalHost();
const numbers = (count: number) => Array.from({ length: count }, (_, at) => `${at + 1}\n`).join("");

describe("without isolation", () => {
  const plain = useLocalHost({ NETCLODE_ISOLATION: "off" });
  jobsSuite(() => plain);
});

test("`logs --follow` and `wait` go through cut connections, and no byte is lost or repeated", async () => {
  const id = await host.session();
  const client = host.client();
  const { proxy, user } = await host.behindProxy();
  const script = `for n in $(seq 0 9); do seq $((n * 100000 + 1)) $((n * 100000 + 100000)); ${untilFile("go$n")}; done; exit 7`;
  await client.jobs.run(id, sh(script), { name: "count" });
  const waiting = user.run(["jobs", "wait", id, "count"]);
  await expect.poll(() => proxy.accepted).toBeGreaterThan(1);
  const follower = user.spawn(["jobs", "logs", id, "count", "--follow"]);
  const [exited, stderr] = [once(follower, "close"), text(follower.stderr)];
  let output = "";
  follower.stdout.on("data", (data) => (output += data));
  for (let round = 0; round < 10; round++) {
    await expect.poll(() => output.includes(`\n${round * 100_000 + 2}\n`), { interval: 1 }).toBe(true);
    proxy.cut();
    await client.files.write(id, `go${round}`, "");
  }
  expect((await exited)[0]).toBe(0);
  expect(await stderr).toContain("Reconnecting");
  expect(output === numbers(1_000_000)).toBe(true);
  expect((await waiting).code).toBe(7);
});

test("a reconnect does not resume a session that was paused meanwhile", async () => {
  const id = await host.session();
  const { proxy, user } = await host.behindProxy();
  await host.client().jobs.run(id, ["sleep", "600"], { name: "long" });
  let seen: unknown;
  const waiting = user.client().jobs.wait(id, "long", { onJob: (job) => (seen = job) });
  await expect.poll(() => seen).toBeDefined();
  proxy.down();
  await host.client().sessions.pause(id);
  proxy.mend();
  await expect(waiting).rejects.toMatchObject({
    reason: "session-paused",
    message: expect.stringContaining("interrupted"),
  });
  expect(await host.client().sessions.get(id)).toMatchObject({ status: "paused" });
});

test.each(["auto", "off"])("with isolation %s, a job outlives the control plane, but not its agent", async (mode) => {
  const own = ownLocalHost({ NETCLODE_ISOLATION: mode });
  const client = own.client();
  const { id } = await client.sessions.create();
  await client.jobs.run(id, sh(`${untilFile("go")}; exit 5`), { name: "kept" });
  await client.jobs.run(id, sh("echo started; sleep 600"), { name: "cut" });
  let seen: unknown;
  const waiting = client.jobs.wait(id, "kept", { onJob: (job) => (seen = job) });
  await expect.poll(() => seen).toBeDefined();
  await own.killServer();
  await own.ok("exec", id, "--", "touch", "go");
  expect(await waiting).toMatchObject({ code: 5 });

  await expect.poll(async () => (await client.jobs.logs(id, "cut")).text).toBe("started\n");
  process.kill(agentPid(own, id), "SIGKILL");
  await expect.poll(() => client.sessions.get(id)).toMatchObject({ status: "paused" });
  expect(await client.jobs.logs(id, "cut")).toMatchObject({
    text: "started\n",
    job: { status: "interrupted", code: null },
  });
  expect(await client.jobs.wait(id, "kept")).toMatchObject({ code: 5 });
});

test("a flood keeps its latest 16 MiB, and every other byte is counted as dropped", async () => {
  const id = await host.session();
  const { jobs } = host.client();
  const total = 500_000_004;
  await jobs.run(id, sh("yes | head -c 500000000; echo end"), { name: "flood" });
  let followed = 0;
  const slowly = async (data) => {
    followed += data.length;
    await new Promise((resolve) => setTimeout(resolve, 5));
  };
  const { droppedBytes, job } = await jobs.logs(id, "flood", { follow: true, onOutput: slowly });
  expect(followed + droppedBytes).toBe(total);
  expect(job).toMatchObject({ code: 0, outputBytes: total });

  const { bytes, stderr } = await host.run(["jobs", "logs", id, "flood"]);
  expect(bytes.length).toBeGreaterThan(15 * MIB);
  expect(bytes.length).toBeLessThanOrEqual(16 * MIB);
  expect(`${bytes.subarray(-6)}`).toBe("y\nend\n");
  expect(stderr).toContain(`(${total - bytes.length} bytes) was dropped`);
  const folder = join(host.workspace(id), "../.netclode/jobs/flood");
  const logs = readdirSync(folder).filter((name) => name.endsWith(".log"));
  expect(logs.reduce((sum, name) => sum + statSync(join(folder, name)).size, 0)).toBe(bytes.length);
});

test("on a full disk a job runs on, its log tells of the gap, and its code outlives a pause", async () => {
  const stdout = await onSmallDisk(`
    n sessions create --name one >/dev/null
    n jobs run one --name fill -- sh -c 'echo before; ${untilFile("go")}; cat /dev/zero >filler 2>/dev/null; seq 200000; exit 6'
    n exec one -- touch go
    n jobs wait one fill; echo "code $?"
    n jobs run one --name more -- true
    n exec one -- cat ../.netclode/jobs/fill/job.json
    n sessions pause one
    n jobs wait one fill; echo "again $?"
    n jobs logs one fill | grep -a 'before\\|dropped'`);
  expect(stdout).toMatch(/code 6\n.*is full\. Free some space.*"code":6.*again 6\nbefore\n.*was dropped here/s);
});

test(
  "200 jobs with the longest commands are listed, one more is refused, and a pause interrupts them all",
  EXTRA,
  async () => {
    const id = await host.session();
    const client = host.client();
    const argv = [...sh("exec sleep 600"), "x".repeat(120_000)];
    for (let count = 0; count < 200; count++) await client.jobs.run(id, argv);
    await expect(client.jobs.run(id, ["true"])).rejects.toMatchObject({ reason: "limit" });
    await client.sessions.pause(id);
    const list = await client.jobs.list(id);
    expect(new Set(list.map(({ name }) => name)).size).toBe(200);
    expect(list.filter((job) => job.status !== "interrupted" || job.argv[3] !== argv[3])).toEqual([]);
    expect((await host.ok("jobs", "delete", id, "--ended")).split("\n")).toHaveLength(200);
    expect(await client.jobs.list(id)).toEqual([]);
  },
);
