// The snapshots commands as a person meets them: questions, odd names on a terminal, and a restore that is cut off.
import { expect, test } from "vitest";
import { sessionWith, strangerTo } from "../suites/snapshots.js";
import { useLocalHost } from "../support/local-host.js";

const host = useLocalHost();

test("on a terminal, restore and delete ask first, and a no changes nothing", async () => {
  const { client, id, files } = await sessionWith(host, "echo old >file", { name: "asked" });
  expect((await host.run(["snapshots", "list", "asked"])).stderr).toContain("netclode snapshots create asked");
  const taking = host.onTerminal(["snapshots", "create", "asked", "v1"]);
  expect(await taking.exited).toBe(0);
  expect(taking.text()).toBe("v1");
  await files.sh("echo new >file");
  const answer = async (args: string[], question: RegExp, keys: string) => {
    const command = host.onTerminal(["snapshots", ...args]);
    await command.waitFor(question);
    command.type(keys);
    return { code: await command.exited, text: command.text() };
  };

  const aboutHome = /ends the session's terminals.*\nPut the whole home of asked back to v1, from \w+ ago\? \[y\/N\]/;
  expect(await answer(["restore", "asked", "V1", "--home"], aboutHome, "\r")).toMatchObject({ code: 1 });
  expect(await answer(["delete", "asked", "v1"], /Delete the snapshot v1 of asked\?/, "n\r")).toMatchObject({
    code: 1,
  });
  expect((await host.run(["snapshots", "delete", "asked", "v1", "mistyped"])).stderr).toContain('"mistyped"');
  expect(await host.ok("snapshots", "list", "asked")).toMatch(/^NAME +TAKEN +KIND\nv1 +\w+ ago +named$/);
  expect(await files.sh("cat file")).toBe("new");

  expect(await answer(["restore", "asked", "v1", "--path", "file"], /Put "file" in the workspace/, "y\r")).toEqual({
    code: 0,
    text: expect.stringMatching(/Undo it with: netclode snapshots restore asked \S+ --path file$/),
  });
  expect(await files.sh("cat file")).toBe("old");
  expect(await host.ok("__complete", "--", "sessions", "create", "--fork", "asked@")).toMatch(/^asked@v1$/m);
  expect(await host.onTerminal(["snapshots", "delete", "asked", "v1", "--yes"]).exited).toBe(0);
  expect(await client.snapshots.list(id)).toMatchObject([{ automatic: true }]);
});

test("a file's name stays one line of text on a terminal, and is exact in JSON", async () => {
  const { client, id } = await sessionWith(host, "true");
  await client.snapshots.create(id, { name: "empty" });
  expect(await host.json("snapshots", "diff", id, "empty")).toEqual([]);
  const names = ["\x1b]0;title\x07", "a\nremoved  b", "c\u009b2J", "d\u202etxt", "é plain"];
  await client.exec(id, ["touch", "--", ...names]);
  const diff = host.onTerminal(["snapshots", "diff", id, "empty"]);
  expect(await diff.exited).toBe(0);
  expect(diff.text().split("\n").sort()).toEqual([
    String.raw`added    "\u001b]0;title\u0007"`,
    String.raw`added    "a\nremoved  b"`,
    String.raw`added    "c\u009b2J"`,
    String.raw`added    "d\u202etxt"`,
    "added    é plain",
  ]);
  const json = await host.ok("snapshots", "diff", id, "empty", "--json");
  expect(json).not.toMatch(/[\u009b\u202e]/);
  expect(
    JSON.parse(json)
      .map(({ path }) => path)
      .sort(),
  ).toEqual(names);
});

test("restore and delete take no loose name", async () => {
  const owner = await strangerTo(host.remote());
  const id = await owner.session({ name: "theirs" });
  for (const command of ["restore", "delete"]) {
    expect((await host.run(["snapshots", command, "theirs", "v1"])).stderr).toContain("That one belongs to");
    expect((await owner.run(["snapshots", command, id.slice(0, 2), "v1"])).stderr).toContain("too little of an id");
  }
});

test("a restore whose connection breaks goes on, and the error has the command that undoes it", async () => {
  const { client, id, files } = await sessionWith(host, "echo old >'a b'", { name: "cut" });
  await client.snapshots.create(id, { name: "old" });
  await files.sh("echo new >'a b'");
  const { proxy, user } = await host.behindProxy();
  const failure = await user
    .client()
    .snapshots.restore(id, "old", { path: "a b", onUndo: () => proxy.cut() })
    .catch((error) => error);
  const [, undo] = /may still go on.*: netclode snapshots restore cut (\S+) --path 'a b'$/.exec(failure.message);
  await expect.poll(() => files.sh("cat 'a b' || true")).toBe("old");
  await host.ok("snapshots", "restore", "cut", undo, "--path", "a b");
  expect(await files.sh("cat 'a b'")).toBe("new");
});
