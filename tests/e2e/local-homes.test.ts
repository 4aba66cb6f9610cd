// The local backend deletes a home when it is told to, and nothing else ever.
import { execFileSync } from "node:child_process";
import {
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { isAlive } from "#lib/host/process-identity.js";
import { LocalBackends } from "../support/local-backends.js";

function makeFile(path: string) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, "");
  return path;
}

test("a delete removes 400 nested folders and read-only ones, and follows no symlink", async () => {
  const local = new LocalBackends();
  const id = await local.create();
  const outside = makeFile(join(local.host.home, "outside/file"));
  const script = `ln -s "$0" link; touch $'\\xff'; mkdir -p ${"nested-folder/".repeat(400)}; chmod -R 500 nested-folder`;
  execFileSync("bash", ["-ec", script, dirname(outside)], { cwd: local.path(id, "home") });
  const sandboxes = await local.restart();
  await sandboxes.remove(id);
  expect(sandboxes.list()).toEqual([]);
  expect(readdirSync(local.path())).toEqual([]);
  expect(existsSync(outside)).toBe(true);
});

test("copies of a session's folder are ignored, and a renamed one of the first release is not", async () => {
  const local = new LocalBackends();
  const id = await local.create();
  const copy = (name: string) => execFileSync("cp", ["-a", local.path(id), local.path(name)]);
  const listed = async () => (await local.restart()).list().map((sandbox) => `${sandbox.id} ${sandbox.name}`);
  copy("aaaaaaaaaaaa");
  local.storeAsFirstRelease(id);
  for (const name of ["api", "backup", "aaaaaaaaaaab", "aaaaaaaaaaac", "aaaaaaaaaaad"]) copy(name);
  writeFileSync(local.path("aaaaaaaaaaac/record.json"), "");
  rmSync(local.path("aaaaaaaaaaad/agent.log"));
  symlinkSync(id, local.path("aaaaaaaaaaae"));
  makeFile(local.path("notes/todo"));
  expect(await listed()).toEqual([`${id} api`]);
  await expect((await local.restart()).remove("backup")).rejects.toMatchObject({ reason: "session-not-found" });
  expect(isAlive(local.host.sandboxProcess(id))).toBe(true);

  for (const name of ["api", "aaaaaaaaaaac", "aaaaaaaaaaad", "aaaaaaaaaaae"])
    rmSync(local.path(name), { recursive: true });
  renameSync(local.path("aaaaaaaaaaab"), local.path("set.aside"));
  await (await local.restart()).remove(id);
  // "aaaaaaaaaaaa" has the original's id in its record, and so is still known for a copy.
  expect(await listed()).toEqual(["backup api"]);
  renameSync(local.path("backup"), local.path(id));
  renameSync(local.path("set.aside"), local.path("aaaaaaaaaaab"));
  expect(await listed()).toEqual([`${id} api`]);

  // The first release ran copies as sessions, so this one may hold work.
  const log = local.path("aaaaaaaaaaab/agent.log");
  writeFileSync(log, readFileSync(log, "utf8").replaceAll(id, "aaaaaaaaaaab"));
  expect(await listed()).toEqual([`${id} api`, "aaaaaaaaaaab aaaaaaaaaaab"]);

  // Nor does such a copy take the place of an original whose log has been cleared away.
  rmSync(local.path("aaaaaaaaaaab"), { recursive: true });
  copy("spare");
  await (await local.restart()).pause(id);
  const spareLog = local.path("spare/agent.log");
  writeFileSync(spareLog, readFileSync(spareLog, "utf8").replaceAll(id, "spare"));
  local.storeAsFirstRelease(id);
  rmSync(local.path(id, "agent.log"));
  expect(await listed()).toEqual([`${id} api`, "spare spare"]);
});

test.each(["auto", "off"] as const)("with isolation %s, a missing home is named and not replaced", async (mode) => {
  const local = new LocalBackends(mode);
  const id = await local.create();
  const sandboxes = await local.restart();
  await sandboxes.pause(id);
  const [home, away] = [local.path(id, "home"), join(local.host.home, "away")];
  renameSync(home, away);
  await sandboxes.resume(id);
  expect(sandboxes.get(id).state).toEqual({ kind: "failed", reason: expect.stringContaining(`${home}, is missing`) });
  expect(existsSync(home)).toBe(false);

  symlinkSync(away, home);
  await sandboxes.resume(id);
  expect(sandboxes.get(id).state.kind).toBe("running");
  await sandboxes.remove(id);
  expect(readdirSync(away)).toContain("workspace");
});

test("a session whose folder is a symlink, or has been removed by hand, can be deleted with its processes", async () => {
  const local = new LocalBackends();
  const linked = await local.create("linked");
  const removed = await local.create("removed");
  const elsewhere = join(local.host.home, "elsewhere");
  renameSync(local.path(linked), elsewhere);
  symlinkSync(elsewhere, local.path(linked));
  const sandboxes = await local.restart();
  expect(sandboxes.get(linked).state.kind).toBe("running");
  rmSync(local.path(removed), { recursive: true });
  for (const id of [linked, removed]) await sandboxes.remove(id);
  expect(local.host.launched()).toEqual([]);
  expect(readdirSync(local.path())).toEqual([]);
  expect(readdirSync(elsewhere)).toContain("home");
});

test("a start finishes the deletes that a crash interrupted, and leaves the user's own scratch folder", async () => {
  const local = new LocalBackends();
  const scratch = join(local.host.home, "scratch");
  const ours = [local.path(".netclode-scratch-abcdefghjkmn"), join(scratch, "abcdefghjkmn")];
  for (const folder of ours) makeFile(join(folder, "home/file"));
  const theirs = ["notes", "project/home/file", "experiments1/data"].map((name) => makeFile(join(scratch, name)));
  await local.restart();
  await expect.poll(() => ours.filter(existsSync)).toEqual([]);
  expect(theirs.filter(existsSync)).toEqual(theirs);
});
