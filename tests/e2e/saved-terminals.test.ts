// The file that brings terminals back: as it was first written, after a crash, and when it cannot be read.
import { copyFileSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { packagePath } from "#lib/host/package-path.js";
import { signalProcess } from "#lib/host/process-identity.js";
import { useLocalHost } from "../support/local-host.js";

const host = useLocalHost();
const fileOf = (id: string) => join(host.workspace(id), "../.netclode/terminals.json");

test("format 1 opens, a command does not run in another folder than its own, and names outlive a crash", async () => {
  const { sessions, terminals } = host.client();
  const id = await host.session();
  await sessions.pause(id);
  copyFileSync(packagePath("tests/fixtures/terminals-1.json"), fileOf(id));
  expect((await sessions.resume(id)).statusReason).toMatch(/terminal "dev" did not run: There is no folder/);
  expect(await terminals.list(id, { all: true })).toMatchObject([
    { name: "main", cols: 100, rows: 30, started: false, activity: { state: "done", message: "Built" } },
    { name: "dev", started: false, onResume: "make clean" },
  ]);
  expect(await terminals.peek(id)).toContain("last words");

  await terminals.start(id, { terminal: "new", onResume: "echo back-$((1 + 1))" });
  await expect.poll(() => JSON.parse(readFileSync(fileOf(id), "utf8")).terminals[2].cwd).not.toBe("");
  signalProcess(host.sandboxProcess(id), "SIGKILL");
  await expect.poll(() => sessions.get(id)).toMatchObject({ status: "paused" });
  await sessions.resume(id);
  await expect.poll(() => terminals.peek(id, { terminal: "new" })).toContain("back-2");
});

test("a newer file is left as it is, and the session says so", async () => {
  const { sessions, terminals } = host.client();
  const id = await host.session();
  await sessions.pause(id);
  writeFileSync(fileOf(id), '{"version":2}');
  expect((await sessions.resume(id)).statusReason).toMatch(/not kept through a pause.*has format 2/);
  await terminals.start(id);
  await expect(terminals.start(id, { onResume: "true" })).rejects.toThrow("has format 2");
  await sessions.pause(id);
  expect(readFileSync(fileOf(id), "utf8")).toBe('{"version":2}');
});
