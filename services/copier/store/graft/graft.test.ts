import { execFileSync } from "node:child_process";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { parse } from "lossless-json";
import { expect, test } from "vitest";
import { NAMES, pathIn, read, scratchFolder, tree, volumeWithHome, write } from "#tests/support/copier-volume.js";
import { PASSWORD } from "../empty-repository.js";
import { Trees } from "./trees.js";

const large = (text = "old") => ({
  inside: Object.fromEntries(Array.from({ length: 100 }, (_, at) => [at, { text, mode: 0o644 }])),
  mode: 0o755,
});
const folderOf = (inside) => ({ inside, mode: 0o755 });

/** Its restic notes its arguments, and runs the scripts `before` and `after` around one backup, if they are there. */
async function watchedVolume() {
  const notes = scratchFolder();
  const script = `#!/bin/sh
    [ "$2" = backup ] || exec restic "$@"
    printf '%s\\0' "$@" >${notes}/arguments
    once() { [ ! -e ${notes}/$1 ] || (cd workspace; mv ${notes}/$1 ${notes}/now; . ${notes}/now); }
    once before; restic "$@"; code=$?; once after; exit $code`;
  writeFileSync(join(notes, "restic"), script, { mode: 0o755 });
  const volume = await volumeWithHome(undefined, join(notes, "restic"));
  const restic = (...args: string[]) =>
    execFileSync("restic", ["--no-cache", "--repo", volume.store.restic.repository, ...args], {
      cwd: volume.home,
      env: { ...process.env, RESTIC_PASSWORD: PASSWORD },
    });
  return {
    ...volume,
    restic,
    sh: (command: string) => execFileSync("sh", ["-c", command], { cwd: volume.workspace }),
    aroundNextBackup(before: string, after = "") {
      writeFileSync(join(notes, "before"), before);
      writeFileSync(join(notes, "after"), after);
    },
    /** What the last backup left out of the workspace. */
    skipped() {
      const start = `--exclude=${volume.workspace}/`;
      const args = readFileSync(join(notes, "arguments"), "utf8").split("\0");
      return args.filter((arg) => arg.startsWith(start)).map((arg) => arg.slice(start.length));
    },
    async contentsOf({ id }) {
      const target = scratchFolder();
      await volume.store.restic.restore(id, target, []);
      return read(join(target, "workspace"));
    },
  };
}

test("a snapshot that skips folders is what restic would have stored, whatever the names, and outlives its parents", async () => {
  const volume = await watchedVolume();
  const { workspace, store, restic } = volume;
  // Go escapes the last five in ways of their own.
  const names = [...NAMES, "__proto__", '"', "\x07", "\x7f", "\xe2\x80\x8b", "\xf3\xa0\x80\x81"];
  const trees = fc.sample(fc.noBias(tree), { seed: 3, numRuns: names.length });
  const entries = names.map((name, at) => [name, folderOf({ ...trees[at], [name]: large(), busy: folderOf({}) })]);
  write(workspace, Object.fromEntries(entries));
  const parents = [await volume.take()];
  for (const changed of fc.sample(fc.subarray(names, { minLength: 5 }), { seed: 4, numRuns: 2 })) {
    for (const name of changed) writeFileSync(pathIn(workspace, `${name}/busy/file`), parents.at(-1).id);
    parents.push(await volume.take());
    // Three names are not UTF-8.
    expect(volume.skipped()).toHaveLength(names.length - 3);
  }
  const grafted = parents.pop();
  const listing = async (id: string) => {
    const listed = [];
    for await (const entry of store.restic.entries(id, "")) listed.push(entry);
    return listed;
  };
  restic("backup", "--quiet", "--force", ".");
  const whole = (await store.list()).at(-1);
  expect(await listing(grafted.id)).toEqual(await listing(whole.id));

  await store.delete([...parents, whole]);
  restic("check", "--read-data");
  expect(await volume.contentsOf(grafted)).toEqual(read(workspace));
});

test("every kind of change in a large folder is noticed", async () => {
  const volume = await watchedVolume();
  const changes = {
    forged: "touch -r 1 ../time; printf new >1; touch -r ../time 1",
    mode: "chmod 600 1",
    removed: "rm 1",
    added: "touch new",
    renamed: "mv 1 new",
    garbled: "printf new >$(printf '\\377')",
    linked: "printf new >../link",
    replaced: "cd ..; mv replaced old; mv other replaced",
  };
  const names = [...Object.keys(changes), "same"];
  write(volume.workspace, { ...Object.fromEntries(names.map((name) => [name, large()])), other: large("new") });
  volume.sh("ln linked/1 link; printf old >garbled/$(printf '\\377')");
  await volume.take();
  for (const [name, change] of Object.entries(changes)) volume.sh(`cd ${name}; ${change}`);

  const snapshot = await volume.take();
  expect(volume.skipped()).toEqual(["same"]);
  expect(await volume.contentsOf(snapshot)).toEqual(read(volume.workspace));
});

test("a folder that was away while restic read is not taken from that snapshot", async () => {
  const volume = await watchedVolume();
  write(volume.workspace, { a: folderOf({ inner: large("a") }), b: folderOf({ inner: large("b") }) });
  const swap = "mv a c; mv b a; mv c b";
  volume.aroundNextBackup(swap, swap);
  expect((await volume.contentsOf(await volume.take())).a).toEqual(read(volume.workspace).b);
  expect(await volume.contentsOf(await volume.take())).toEqual(read(volume.workspace));
});

test("a folder that goes while restic skips a part of it stays out of the snapshot", async () => {
  const volume = await watchedVolume();
  write(volume.workspace, { a: folderOf({ inner: large() }) });
  await volume.take();
  volume.sh("touch a/new");
  volume.aroundNextBackup("rm -r a");
  expect(await volume.contentsOf(await volume.take())).toEqual({});
  expect(volume.skipped()).toEqual(["a/inner"]);
});

test.each([
  ["the last snapshot is deleted", async ({ store }) => store.delete((await store.list()).slice(-1))],
  ["the fingerprints are cut short", ({ store }) => writeFileSync(join(store.path, "fingerprints"), '{"snap')],
  [
    "restic is killed with its own part done",
    async (volume) => {
      volume.aroundNextBackup("", "kill -9 $$");
      await expect(volume.take()).rejects.toThrow("killed");
      expect(await volume.store.list()).toHaveLength(2);
    },
  ],
])("after %s, the next snapshot skips nothing", async (_what, fault) => {
  const volume = await watchedVolume();
  write(volume.workspace, { a: large() });
  await volume.take();
  await volume.take();
  expect(volume.skipped()).toEqual(["a"]);
  await fault(volume);
  expect(await volume.contentsOf(await volume.take())).toEqual(read(volume.workspace));
  expect(volume.skipped()).toEqual([]);
});

test("a pack that has been cut short stops no snapshot that does not need it", async () => {
  const volume = await watchedVolume();
  write(volume.workspace, { a: large() });
  await volume.take();
  const folder = join(volume.store.restic.repository, "data", "00");
  mkdirSync(folder, { recursive: true });
  for (const size of [0, 3, 40]) writeFileSync(join(folder, `${size}`.padStart(64, "0")), Buffer.alloc(size, size));
  expect(await volume.contentsOf(await volume.take())).toEqual(read(volume.workspace));
  expect(volume.skipped()).toEqual(["a"]);
});

test("a record keeps every digit of a large inode number", async () => {
  const volume = await watchedVolume();
  await volume.take();
  const nodes = '[{"name":"a","type":"file","inode":18446744073709551615}]';
  const { repository } = volume.store.restic;
  const trees = new Trees(repository);
  const id = trees.add(parse(nodes));
  await trees.save();
  expect(`${volume.restic("cat", "blob", id)}`).toBe(`{"nodes":${nodes}}\n`);
  expect(trees.add(new Trees(repository).read(id))).toBe(id);
});
