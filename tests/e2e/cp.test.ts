// cp on the local backend, with connections that break or are slow.
import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { expect, test } from "vitest";
import { cpSuite, scratchFolder } from "../suites/cp.js";
import { useLocalHost } from "../support/local-host.js";

const host = useLocalHost();

cpSuite(() => host);

test.each([
  ["an upload", "cut"],
  ["a download", "cut"],
  ["a download", "interrupted"],
])("%s that is %s halfway leaves the old file whole, and nothing else", async (direction, how) => {
  const id = await host.session();
  const local = scratchFolder();
  const { proxy, user } = await host.behindProxy();
  const isUpload = direction === "an upload";
  const [from, to] = isUpload ? [local.path, host.workspace(id)] : [host.workspace(id), local.path];
  local.sh(`truncate -s 100G ${from}/file; echo old >${to}/file`);
  proxy.delayMs = 50;
  const child = user.spawn(["cp", ...(isUpload ? ["file", `${id}:`] : [`${id}:file`, "."])], local.path);
  await expect.poll(() => readdirSync(to)).toHaveLength(2);
  if (how === "cut") proxy.cut();
  else child.kill("SIGINT");
  const [stderr, [code]] = await Promise.all([text(child.stderr), once(child, "exit")]);
  expect([code, stderr]).toEqual(how === "cut" ? [1, expect.stringContaining("while copying file")] : [130, ""]);
  await expect.poll(() => readdirSync(to)).toEqual(["file"]);
  expect(readFileSync(join(to, "file"), "utf8")).toBe("old\n");
});

test("a terminal shows a progress bar", async () => {
  const id = await host.session();
  const local = scratchFolder();
  const { proxy, user } = await host.behindProxy();
  local.sh(`truncate -s 100G ${host.workspace(id)}/file`);
  proxy.delayMs = 50;
  const copy = user.onTerminal(["cp", `${id}:file`, local.path]);
  await copy.waitFor(/░ \d+% .* of 100 GiB/);
  process.kill(copy.pid, "SIGTERM");
  expect(await copy.exited).toBe(143);
});

test("keys do not queue behind a large copy at a 100 ms round trip", async () => {
  const id = await host.session();
  const local = scratchFolder();
  local.sh("truncate -s 100G file");
  const { proxy, user } = await host.behindProxy();
  proxy.delayMs = 50;
  const client = user.client();
  let screen = "";
  const onOutput = (data) => {
    screen += Buffer.from(data);
  };
  const attachment = await client.terminals.attach(id, { onOutput });
  const connections = proxy.accepted;

  const stop = new AbortController();
  let copied = 0;
  const onProgress = ({ bytes }) => {
    copied = bytes;
  };
  const copy = client.upload(id, join(local.path, "file"), "", { signal: stop.signal, onProgress }).catch((e) => e);
  await expect.poll(() => copied).toBeGreaterThan(8_000_000);
  attachment.write("echo $((6 * 7))-while-copying\r");
  await expect.poll(() => screen).toContain("42-while-copying");
  expect(proxy.accepted, "the copy has a connection of its own").toBe(connections + 1);
  stop.abort();
  expect(await copy).toMatchObject({ reason: "canceled" });
});
