// The finer points of snapshots and forks on the local backend, and those that need a view of the host.
import { existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { expect, test } from "vitest";
import { scratchFolder } from "../suites/cp.js";
import { forkDetailsSuite } from "../suites/forks.js";
import {
  automaticSnapshotsSuite,
  giveTimeForASnapshot,
  sessionWith,
  sessionWithAgent,
  snapshotDetailsSuite,
} from "../suites/snapshots.js";
import { ownLocalHost, useLocalHost } from "../support/local-host.js";
import { SessionFiles } from "../support/session-files.js";

const host = useLocalHost({ NETCLODE_AUTO_SNAPSHOTS: "1s" });

snapshotDetailsSuite(() => host);
automaticSnapshotsSuite(() => host);
forkDetailsSuite(() => host);

test.each([
  ["0", 0, 0],
  ["1h", 1, 2],
])("NETCLODE_AUTO_SNAPSHOTS=%s bounds the automatic snapshots", async (setting, atFirst, afterTurns) => {
  const { turn, list } = await sessionWithAgent(ownLocalHost({ NETCLODE_AUTO_SNAPSHOTS: setting }));
  await expect.poll(list).toHaveLength(atFirst);
  await turn("touch first");
  await expect.poll(list).toHaveLength(afterTurns);
  await turn("touch second");
  await giveTimeForASnapshot();
  expect(await list()).toHaveLength(afterTurns);
});

test("links to a folder of the host lead no snapshot, restore or fork into it", async () => {
  const outside = scratchFolder().path;
  writeFileSync(join(outside, "canary"), "of the host");
  const script = `mkdir folder; echo old | tee folder/canary folder/planted; ln -s ${outside} link`;
  const { client, id, files } = await sessionWith(host, `${script}; ln -s ${outside} ~/.claude`);
  await client.snapshots.create(id, { name: "old" });
  for (const home of [false, true]) {
    await files.sh(`rm -r folder; ln -s ${outside} folder; ln -s ${outside} extra`);
    await client.snapshots.restore(id, "old", { home });
    expect(await files.sh("cat folder/canary")).toBe("old");
  }
  for (const fork of [id, `${id}@old`]) {
    const copy = new SessionFiles(client, await host.session({ fork }));
    expect(await copy.sh("readlink link; grep -rl 'of the host' ~ || true")).toBe(outside);
  }
  expect(readdirSync(outside)).toEqual(["canary"]);
  expect(readFileSync(join(outside, "canary"), "utf8")).toBe("of the host");
});

test("without restic only snapshots are refused, with the command that installs it", async () => {
  const bin = join(scratchFolder().path, "bin");
  mkdirSync(bin);
  const linked = new Set(["restic"]);
  for (const folder of process.env.PATH.split(delimiter).filter(existsSync)) {
    for (const name of readdirSync(folder).filter((name) => !linked.has(name))) {
      symlinkSync(join(folder, name), join(bin, name));
      linked.add(name);
    }
  }
  const plain = ownLocalHost({ PATH: bin });
  const { client, id } = await sessionWith(plain, "echo work >file");
  expect(await plain.run(["snapshots", "create", id])).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/install restic/),
  });
  const fork = new SessionFiles(client, await plain.session({ fork: id }));
  expect(await fork.sh("cat file")).toBe("work");
});
