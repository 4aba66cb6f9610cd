// Taking, comparing, restoring and deleting snapshots. Both backends run it.
import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, test } from "vitest";
import type { Client, SnapshotScope } from "#clients/sdk/api.js";
import { randomId } from "#lib/host/random-id.js";
import { Puppet } from "../support/puppet.js";
import { AWKWARD_FILES, SessionFiles } from "../support/session-files.js";
import type { User } from "../support/user.js";

/** Makes a session that is deleted when the test ends, and runs `script` in it. */
export async function sessionWith(user: User, script: string, options = {}) {
  const client = user.client();
  const id = await user.session(options);
  const files = new SessionFiles(client, id);
  await files.sh(script);
  return { client, id, files };
}

/** Another user of the same control plane, who is no admin. The admin's environment must have NETCLODE_URL. */
export async function strangerTo(admin: User) {
  return admin.with({ NETCLODE_TOKEN: await admin.ok("tokens", "create", `user-${randomId()}`) });
}

async function changesSince(client: Client, id: string, snapshot: string, scope?: SnapshotScope) {
  const changes = [];
  for await (const { change, path } of client.snapshots.diff(id, snapshot, scope)) changes.push(`${change} ${path}`);
  return changes.sort();
}

/** The main promises. The admin's environment must have NETCLODE_URL. */
export function snapshotsSuite(getAdmin: () => User) {
  describe("snapshots", () => {
    test("a restore puts back exactly the workspace, keeps the terminals, and can be undone", async () => {
      const user = getAdmin();
      const script = `${AWKWARD_FILES}; echo old >~/outside`;
      const { client, id, files } = await sessionWith(user, script, { name: "undone" });
      const original = await files.describe();
      expect(await user.ok("snapshots", "create", "undone", "good")).toBe("good");
      const shell = await user.shell([id]);
      await shell.run("REMEMBERED=42; cd src");
      await files.sh(String.raw`echo more >>src/one; rm -r src/deep relative $'new\nline' $'latin\xe9'; chmod 644 run
        mkdir added; echo new >added/file; chmod 555 added; echo new >$'added\xff'
        rm binary; mkdir binary; rmdir empty; echo file >empty; ln -sfn elsewhere dangling
        chmod u+w read-only/inner; echo late >read-only/inner/late; chmod u-w read-only/inner; echo new >~/outside`);
      const damaged = await files.describe();
      expect(await user.json("snapshots", "diff", "undone", "good")).toEqual(
        expect.arrayContaining([
          { path: "added/", change: "added" },
          { path: "added/file", change: "added" },
          { path: "src/one", change: "changed" },
          { path: "run", change: "changed" },
          { path: "dangling", change: "changed" },
          { path: "src/deep/two", change: "removed" },
          { path: "new\nline", change: "removed" },
        ]),
      );

      const { code, stderr } = await user.run(["snapshots", "restore", "undone", "good"]);
      expect(code, stderr).toBe(0);
      expect(await files.describe()).toEqual(original);
      expect(await shell.run("echo $REMEMBERED $(cat one ~/outside)")).toBe("42 one new");

      const [, undoCommand] = /^Undo it with: netclode (.*)$/m.exec(stderr);
      await user.ok(...undoCommand.split(" "));
      expect(await files.describe()).toEqual(damaged);
      const createdAt = expect.stringMatching(/^\d{4}-.*Z$/);
      expect(await client.snapshots.list(id)).toEqual([
        { name: "good", createdAt, automatic: false },
        { name: undoCommand.split(" ").at(-1), createdAt, automatic: true },
        { name: expect.any(String), createdAt, automatic: true },
      ]);
    });

    test("snapshots outlive all of the home, and restoring that ends the terminals and resumes", async () => {
      const user = getAdmin();
      const script = "echo work >file; mkdir -p ~/.local/bin; echo tool >~/.local/bin/tool";
      const { client, id, files } = await sessionWith(user, script);
      await client.snapshots.create(id, { name: "whole" });
      await client.terminals.start(id, { terminal: "doomed" });
      // Only in a confined session is /agent the test's own.
      expect(await client.sessions.get(id)).toMatchObject({ isolated: true });
      await files.sh(
        '[ "$HOME" = /agent ]; cd /; rm -rf /agent/* /agent/.[!.]* || true; [ ! -e /agent/workspace/file ]',
      );

      await user.ok("snapshots", "restore", id, "whole", "--home");
      expect(await client.sessions.get(id)).toMatchObject({ status: "ready" });
      expect(await client.terminals.list(id)).toEqual([]);
      expect(await files.sh("cat file ~/.local/bin/tool")).toBe("work\ntool");
    });

    test("another user can neither take, see, restore nor delete a session's snapshots", async () => {
      const [id, stranger] = await Promise.all([getAdmin().session(), strangerTo(getAdmin())]);
      const client = stranger.client();
      // With the session itself in hand, the SDK asks nothing first, and so it is the server that refuses.
      const session = await getAdmin().client().sessions.get(id);
      for (const call of [
        () => client.snapshots.create(session),
        () => client.snapshots.list(session),
        () => client.snapshots.diff(session, "any").next(),
        () => client.snapshots.restore(session, "any", { home: true, force: true }),
        () => client.snapshots.delete(session, "any"),
      ]) {
        await expect(call()).rejects.toMatchObject({ reason: "session-not-found" });
      }
      expect(await getAdmin().client().sessions.get(id)).toMatchObject({ status: "ready" });
    });
  });
}

/** The finer points, which take too long for every run. */
export function snapshotDetailsSuite(getUser: () => User) {
  describe("snapshots in detail", () => {
    test("everything works on a paused session, which stays paused", async () => {
      const { client, id, files } = await sessionWith(getUser(), "echo first >file");
      await client.snapshots.create(id, { name: "first" });
      await files.sh("echo second >file");
      await client.sessions.pause(id);
      const statuses = new Set();
      const watching = new AbortController();
      const watch = client.sessions.watch({
        signal: watching.signal,
        onSessions: (sessions) => statuses.add(sessions.find((session) => session.id === id).status),
      });
      await client.snapshots.create(id, { name: "second" });
      expect(await changesSince(client, id, "first")).toEqual(["changed file"]);
      await client.snapshots.restore(id, "first", { home: true });
      await client.snapshots.delete(id, "first");
      expect(await changesSince(client, id, "second")).toEqual(["changed file"]);
      watching.abort();
      await watch;
      expect([...statuses]).toEqual(["paused"]);
      expect(await files.sh("cat file")).toBe("first");

      await client.snapshots.restore(id, "second");
      expect(await files.sh("cat file")).toBe("second");
      expect((await client.snapshots.list(id)).map(({ name }) => name)).not.toContain("first");
    });

    test("a path restores only itself, whatever its name, and never leads out of the workspace", async () => {
      const write = (text: string) => `for f in src/a src2/a '*' '[a]' a '~' ~/outside; do echo ${text} >"$f"; done`;
      const { client, id, files } = await sessionWith(getUser(), `mkdir src src2; ${write("old")}`);
      await client.snapshots.create(id, { name: "old" });
      await files.sh(`${write("new")}; echo new >src/extra; echo new >later`);
      expect(await changesSince(client, id, "old", { path: "src" })).toEqual(["added src/extra", "changed src/a"]);
      for (const path of ["src/", "*", "~/workspace/[a]", "./~", "/agent/workspace/later"])
        await client.snapshots.restore(id, "old", { path });
      expect(await changesSince(client, id, "old")).toEqual(["changed a", "changed src2/a"]);

      for (const path of ["..", "../outside", "src/../../outside", "~/outside", "/etc", "/agent/workspace2", ""])
        await expect(client.snapshots.restore(id, "old", { path }), path).rejects.toMatchObject({ reason: "invalid" });
      await expect(client.snapshots.restore(id, "old", { path: "mistyped" })).rejects.toMatchObject({
        reason: "not-found",
        message: expect.stringContaining("mistyped"),
      });
      expect(await changesSince(client, id, "old", { home: true })).toEqual([
        "changed outside",
        "changed workspace/a",
        "changed workspace/src2/a",
      ]);
    });

    test("a restore writes and removes nothing through a link in the place of a file or a folder", async () => {
      const script =
        "mkdir -p folder ~/outside; echo old | tee folder/file file; echo mine | tee ~/outside/{file,more}";
      const { client, id, files } = await sessionWith(getUser(), script);
      const [workspace, outside] = await Promise.all([files.describe(), files.describe("~/outside")]);
      await client.snapshots.create(id, { name: "plain" });
      for (const [links, path] of [
        ["rm -r folder file; ln -s ../outside folder; ln -s ../outside/file file; ln -s ../outside extra", undefined],
        ["rm file; ln ../outside/file file", undefined],
        ["rm -r folder; ln -s /agent/outside folder", "folder"],
        ["cd; rm -r workspace; ln -s outside workspace", undefined],
      ]) {
        await files.sh(links);
        await client.snapshots.restore(id, "plain", { path });
        expect(await files.describe("~/outside"), links).toEqual(outside);
        expect(await files.describe(), links).toEqual(workspace);
      }
      await files.sh("rm -r folder; ln -s ../outside folder");
      await expect(client.snapshots.restore(id, "plain", { path: "folder/file" })).rejects.toThrow("is a link");
      expect(await files.describe("~/outside")).toEqual(outside);
    });

    test("a workspace that has been removed is restored, and that can be undone", async () => {
      const { client, id, files } = await sessionWith(getUser(), "echo work >file");
      await client.snapshots.create(id, { name: "whole" });
      await files.sh("cd; rm -r workspace");
      const { undo } = await client.snapshots.restore(id, "whole");
      expect(await files.sh("touch more; cat file")).toBe("work");
      await client.snapshots.restore(id, undo);
      expect(await files.sh("ls -A")).toBe("");
    });

    test("the coding agents' logins are in no snapshot, and a restore leaves them alone", async () => {
      const logins = "~/.claude/.credentials.json ~/.codex/auth.json";
      const write = (text: string) =>
        `mkdir -p ~/.claude ~/.codex; echo ${text} | tee ${logins} ~/.claude/settings.json`;
      const { client, id, files } = await sessionWith(getUser(), "true");
      await client.snapshots.create(id, { name: "logged-out" });
      await files.sh(write("old"));
      await client.snapshots.create(id, { name: "logged-in" });
      await files.sh(write("renewed"));
      expect(await changesSince(client, id, "logged-in", { home: true })).toEqual(["changed .claude/settings.json"]);
      await client.snapshots.restore(id, "logged-in", { home: true });
      expect(await files.sh(`cat ${logins} ~/.claude/settings.json`)).toBe("renewed\nrenewed\nold");
      await client.snapshots.restore(id, "logged-out", { home: true });
      expect(await files.sh(`cat ${logins}; ls -A ~/.claude`)).toBe("renewed\nrenewed\n.credentials.json");
    });

    test("a bad, taken or unknown name is refused, and pauses nothing", async () => {
      const { client, id } = await sessionWith(getUser(), "true");
      await client.terminals.start(id, { terminal: "kept" });
      const [named, ...generated] = await Promise.all(
        ["Taken", undefined, undefined].map((name) => client.snapshots.create(id, { name })),
      );
      expect(new Set([named, ...generated].map(({ name }) => name)).size).toBe(3);
      await expect(client.snapshots.create(id, { name: "tAKEN" })).rejects.toMatchObject({ reason: "already-exists" });
      for (const name of ["../up", "--flag", "a,b", "a@b", "two words", "x".repeat(64)])
        await expect(client.snapshots.create(id, { name }), name).rejects.toMatchObject({ reason: "invalid" });
      for (const call of [
        () => client.snapshots.diff(id, "latest").next(),
        () => client.snapshots.restore(id, "latest", { home: true }),
        () => client.snapshots.delete(id, "latest"),
      ]) {
        await expect(call()).rejects.toMatchObject({ reason: "not-found", message: expect.stringContaining("latest") });
      }
      expect(await client.terminals.list(id)).toMatchObject([{ name: "kept" }]);
      await client.snapshots.delete(id, "taken");
      expect(await client.snapshots.list(id)).toEqual(expect.arrayContaining(generated));
      expect(await client.snapshots.list(id)).toHaveLength(2);
    });
  });
}

/** A session with a coding agent that is in its first turn. */
export async function sessionWithAgent(user: User) {
  const { client, id, files } = await sessionWith(user, "echo start >file");
  const agent = await Puppet.start(client, id);
  await agent.report("working", { app: "codex" });
  return {
    changesSince: (snapshot: string) => changesSince(client, id, snapshot),
    list: () => client.snapshots.list(id),
    async turn(script: string) {
      await agent.report("working", { app: "codex" });
      await expect.poll(() => agent.storedActivity()).toMatchObject({ state: "working" });
      await files.sh(script);
      await agent.report("done", { app: "codex" });
      await expect.poll(() => agent.storedActivity()).toMatchObject({ state: "done" });
    },
  };
}

/** Nothing reports that a snapshot was not taken. So this waits for several times as long as one takes. */
export const giveTimeForASnapshot = () => sleep(4_000);

/** The control plane must have NETCLODE_AUTO_SNAPSHOTS=1s. */
export function automaticSnapshotsSuite(getUser: () => User) {
  test("a snapshot is taken before the first turn, and after each turn in which files have changed", async () => {
    const { turn, list, changesSince } = await sessionWithAgent(getUser());
    await expect.poll(list, { interval: 250 }).toHaveLength(1);
    await turn("echo first >file");
    await expect.poll(list, { interval: 250 }).toHaveLength(2);
    await turn("cat file; mkdir -p ~/.claude; echo said >>~/.claude/history.jsonl");
    await giveTimeForASnapshot();
    expect(await list()).toHaveLength(2);
    await turn("touch second");
    await expect.poll(list, { interval: 250 }).toMatchObject(Array(3).fill({ automatic: true }));
    const changes = await Promise.all((await list()).map(({ name }) => changesSince(name)));
    expect(changes).toEqual([["added second", "changed file"], ["added second"], []]);
  });
}
