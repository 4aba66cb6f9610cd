// The files that bring terminals and their results back: as they were first written, after a crash, and when one cannot
// be read.
import { copyFileSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { packagePath } from "#lib/host/package-path.js";
import { signalProcess } from "#lib/host/process-identity.js";
import { ownLocalHost, useLocalHost } from "../support/local-host.js";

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

test("the control plane's activities of format 1 open, and a paused session shows their results", async () => {
  const own = ownLocalHost();
  const { sessions } = own.client();
  const { id } = await sessions.pause(await sessions.create());
  await own.server.stop();
  const stored = readFileSync(packagePath("tests/fixtures/activity-1.json"), "utf8");
  mkdirSync(join(own.home, "records"), { recursive: true });
  writeFileSync(join(own.home, "records/activity.json"), "{");
  expect((await own.run(["ls"])).stderr).toMatch(/activity.json is damaged.*Remove it/);
  writeFileSync(join(own.home, "records/activity.json"), stored.replace("n6av62bjvq7t", id));
  expect((await own.json("sessions", "get", id)).activities).toMatchObject([
    { state: "error", app: "make", terminal: "build", since: "2026-12-29T03:39:10.964Z" },
  ]);
});
