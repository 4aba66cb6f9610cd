import { type ChildProcess, execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import {
  cpSync,
  existsSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { packagePath } from "#lib/host/package-path.js";
import { read, scratchFolder, tree, volumeWithHome, write } from "#tests/support/copier-volume.js";
import { hasChanged } from "./home/changes.js";
import { RestoreMarker } from "./store/restore-marker.js";

test.each([
  ["beside its snapshots", () => undefined],
  ["on another disk", () => scratchFolder("/dev/shm")],
])("in a home %s, a restore turns any tree into any other, and its undo turns it back", async (_where, homePath) => {
  const volume = await volumeWithHome(homePath());
  const { workspace, store } = volume;
  const [before, after] = [1, 2].map((seed) => {
    const trees = fc.sample(fc.noBias(tree), { seed, numRuns: 60 });
    return Object.fromEntries(trees.map((inside, at) => [at, { inside, mode: 0o755 }]));
  });
  write(workspace, before);
  const snapshot = await volume.take();
  execFileSync("sh", ["-c", "chmod -R u+w . && rm -rf ./*"], { cwd: workspace });
  write(workspace, after);

  expect(await volume.restore(snapshot)).toBe("");
  expect(read(workspace)).toEqual(before);
  expect(await volume.changesSince(snapshot)).toEqual([]);
  expect(await volume.restore((await store.list()).at(-1))).toBe("");
  expect(read(workspace)).toEqual(after);
});

test("a restore leaves files that are the same untouched, and keeps what was written after its undo snapshot", async () => {
  const volume = await volumeWithHome();
  const file = (name) => join(volume.workspace, name);
  for (const name of ["same", "busy", "changed"]) writeFileSync(file(name), "old");
  const snapshot = await volume.take();
  const { ino, ctimeMs } = statSync(file("same"));
  writeFileSync(file("changed"), "new");

  const warning = await volume.restore(snapshot, () => {
    mkdirSync(file("late"));
    for (const name of ["busy", "late/file"]) writeFileSync(file(name), "in no snapshot");
  });
  expect(warning).toContain("A program wrote to ~/workspace/late/file, ~/workspace/busy during the restore");
  const contents = ["changed", "busy", "late/file"].map((name) => readFileSync(file(name), "utf8"));
  expect(contents).toEqual(["old", "in no snapshot", "in no snapshot"]);
  expect(statSync(file("same"))).toMatchObject({ ino, ctimeMs });
});

test("a program that keeps swapping a folder for a link leads no restore out of the home", async () => {
  const volume = await volumeWithHome();
  const outside = scratchFolder();
  const names = Array.from({ length: 300 }, (_, at) => `${at}`);
  const inside = join(volume.workspace, "folder");
  mkdirSync(inside);
  for (const name of names) writeFileSync(join(inside, name), "saved");
  const snapshot = await volume.take();
  for (const name of names) {
    for (const folder of [inside, outside]) writeFileSync(join(folder, name), "changed");
    for (const folder of [inside, outside]) writeFileSync(join(folder, `added-${name}`), "added");
  }
  const untouched = read(outside);

  const swap = `const fs = require("fs"); const attempt = (step) => { try { step(); } catch {} };
    for (let round = 0; round < 1e6; round++) {
      attempt(() => fs.renameSync("folder", "../aside")); attempt(() => fs.symlinkSync(process.argv[1], "folder"));
      attempt(() => fs.unlinkSync("folder")); attempt(() => fs.renameSync("../aside", "folder"));
    }`;
  let swapper: ChildProcess;
  await volume
    .restore(snapshot, () => {
      swapper = spawn(process.execPath, ["-e", swap, outside], { cwd: volume.workspace, stdio: "ignore" });
      // It is under way before the first file changes.
      while (existsSync(join(inside, "0")) && !lstatSync(inside, { throwIfNoEntry: false })?.isSymbolicLink());
    })
    .finally(() => swapper.kill() && once(swapper, "exit"));
  expect(read(outside)).toEqual(untouched);
});

test("damaged data fails a restore before any of it reaches the home, and the way back is recorded", async () => {
  const volume = await volumeWithHome();
  const file = join(volume.workspace, "file");
  writeFileSync(file, Buffer.from(crypto.getRandomValues(new Uint8Array(60_000))));
  const snapshot = await volume.take();
  const data = join(volume.store.restic.repository, "data");
  const packs = readdirSync(data, { recursive: true }).map((name) => join(data, name));
  rmSync(packs.find((path) => statSync(path).size > 60_000));
  writeFileSync(file, "new");

  await expect(volume.restore(snapshot)).rejects.toThrow("restic failed");
  expect(readFileSync(file, "utf8")).toBe("new");
  expect(new RestoreMarker(volume.store.path).read()).toMatchObject({ undo: "before-restore-1" });
});

test("a restore that cannot be undone is refused with a reason of its own, in whole sentences", async () => {
  const { store, take, restore } = await volumeWithHome();
  const snapshot = await take();
  store.restic.backup = () => Promise.reject(new Error("restic failed: bad luck"));
  await expect(restore(snapshot)).rejects.toMatchObject({
    reason: "no-undo",
    message: expect.stringContaining("restic failed: bad luck. To restore with no way back"),
  });
});

test("a home with nothing in it has a snapshot too", async () => {
  const { workspace, take, changesSince } = await volumeWithHome();
  rmSync(workspace, { recursive: true });
  expect(await changesSince(await take())).toEqual([]);
});

test("histories and a coding agent's own state are not worth an automatic snapshot, and work is", async () => {
  const { home, workspace, store, take } = await volumeWithHome();
  const objects = [`pack/pack-${"a".repeat(40)}.pack`, `aa/${"a".repeat(38)}`].map((path) => `.git/objects/${path}`);
  execFileSync("sh", ["-c", `mkdir -p .git/objects/pack .git/objects/aa; touch -t 200101010000 ${objects.join(" ")}`], {
    cwd: workspace,
  });
  const { id } = await take();
  const hasChangedAfter = (script) => {
    execFileSync("sh", ["-c", script], { cwd: home });
    return hasChanged(home, store.restic.entries(id, ""));
  };
  const chatter = "mkdir .claude; touch .claude/transcript .claude.json.backup .bash_history workspace/.git/index";
  expect(await hasChangedAfter(chatter)).toBe(false);
  expect(await hasChangedAfter(`cd workspace; touch ${objects.join(" ")}`)).toBe(false);
  expect(await hasChangedAfter("touch workspace/.claude")).toBe(true);
});

test("restic's own check accepts the repository after a snapshot has been deleted", async () => {
  const { workspace, store, take } = await volumeWithHome();
  writeFileSync(join(workspace, "file"), "one");
  const first = await take();
  writeFileSync(join(workspace, "file"), "two");
  await take();
  await store.delete([first]);
  const env = { PATH: process.env.PATH, RESTIC_REPOSITORY: store.restic.repository, RESTIC_PASSWORD: "netclode" };
  expect(execFileSync("restic", ["--no-cache", "check", "--read-data"], { env, encoding: "utf8" })).toContain(
    "no errors were found",
  );
  expect((await store.list()).map(({ name }) => name)).toEqual(["snapshot-2"]);
});

test("the snapshots of format 1 open whole", async () => {
  const volume = await volumeWithHome();
  cpSync(packagePath("tests/fixtures/snapshots-1/snapshots"), volume.store.path, { recursive: true });
  mkdirSync(join(volume.store.restic.repository, "locks"));
  const snapshots = await volume.store.list();
  expect(snapshots.map(({ name, kind }) => `${name} ${kind}`)).toEqual([
    "good named",
    "auto-1 turn",
    "before-restore-1 undo",
  ]);
  expect(new RestoreMarker(volume.store.path).read()).toMatchObject({ undo: "before-restore-1", options: ["--home"] });
  await volume.restore(snapshots[1]);
  expect(readFileSync(join(volume.workspace, "file"), "utf8")).toBe("turn\n");
});
