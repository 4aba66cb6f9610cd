// Starting a session as a copy of another. Both backends run it.

import { execFile } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { describe, expect, test } from "vitest";
import { AWKWARD_FILES, SessionFiles } from "../support/session-files.js";
import type { User } from "../support/user.js";
import { scratchFolder } from "./cp.js";
import { sessionWith, strangerTo } from "./snapshots.js";

const LOGINS = "~/.claude/.credentials.json ~/.codex/auth.json";
const LOG_IN = `mkdir -p ~/.claude ~/.codex; echo mine | tee ${LOGINS} ~/.claude/settings.json`;

/** The fingerprint of the key that the session shows to a real ssh. */
async function hostKeyOf(user: User, id: string) {
  const config = join(scratchFolder().path, "config");
  writeFileSync(config, await user.ok("ssh-config"));
  const args = ["-v", "-F", config, "-o", "BatchMode=yes", `${id}.netclode`, "true"];
  const { stderr } = await promisify(execFile)("ssh", args, { env: user.env });
  return /Server host key: \S+ (\S+)/.exec(stderr)[1];
}

/** The main promises. The admin's environment must have NETCLODE_URL. */
export function forksSuite(getAdmin: () => User) {
  describe("forks", () => {
    test("a fork has the files and variables of a source that stays paused, but not its keys or logins", async () => {
      const user = getAdmin();
      const env = { KEPT: "a 'b'\n$c", REPLACED: "old" };
      const { client, id, files } = await sessionWith(user, `${AWKWARD_FILES}; ${LOG_IN}`, { name: "base", env });
      const [original, sourceKey] = await Promise.all([files.describe(), hostKeyOf(user, id)]);
      await client.sessions.pause(id);

      const forkId = await user.ok("sessions", "create", "--fork", "base", "--name", "copy", "--env", "REPLACED=new");
      user.deleteLater(forkId);
      const fork = new SessionFiles(client, forkId);
      expect(await client.sessions.get(id)).toMatchObject({ status: "paused" });
      expect(await fork.describe()).toEqual(original);
      expect(await fork.sh('echo "$KEPT $REPLACED $NETCLODE_SESSION"')).toBe("a 'b'\n$c new copy");
      expect(await fork.sh("find ~/.claude ~/.codex -type f")).toBe("/agent/.claude/settings.json");
      expect(await hostKeyOf(user, forkId)).not.toBe(sourceKey);

      await fork.sh("echo fork >>src/one");
      await files.sh("echo source >>src/deep/two");
      expect(await files.sh(`cat src/one ${LOGINS}; echo $REPLACED`)).toBe("one\nmine\nmine\nold");
      await client.sessions.delete(id);
      expect(await fork.sh("cat src/one src/deep/two")).toBe("one\nfork\ntwo");
    });

    test("another user's session cannot be forked", async () => {
      const [id, stranger] = await Promise.all([getAdmin().session({ name: "mine" }), strangerTo(getAdmin())]);
      const { sessions } = stranger.client();
      for (const fork of [id, "mine", "admin/mine", `${id}@any`])
        await expect(sessions.create({ fork }), fork).rejects.toMatchObject({ reason: "session-not-found" });
      expect(await sessions.list()).toEqual([]);
    });
  });
}

/** The finer points, which take too long for every run. */
export function forkDetailsSuite(getUser: () => User) {
  describe("forks in detail", () => {
    test("a fork of a snapshot has the files as they were, and none of the source's snapshots", async () => {
      const user = getUser();
      const { client, id, files } = await sessionWith(user, `${AWKWARD_FILES}; ${LOG_IN}`, { name: "past" });
      const [original, sourceKey] = await Promise.all([files.describe(), hostKeyOf(user, id)]);
      await client.snapshots.create(id, { name: "v1" });
      await files.sh("echo later >src/one; echo later >added");

      const shell = await user.shell(["--fork", "past@v1", "--name", "again"]);
      user.deleteLater("again");
      const fork = new SessionFiles(client, "again");
      expect(await shell.run("cat src/one; find ~/.claude ~/.codex -type f")).toBe("one\n/agent/.claude/settings.json");
      expect(await fork.describe()).toEqual(original);
      expect(await hostKeyOf(user, "again")).not.toBe(sourceKey);
      expect(await client.snapshots.list("again")).toEqual([]);
      expect(await client.snapshots.list(id)).toMatchObject([{ name: "v1" }]);
    });

    test("several forks of a running session at once leave its programs running, and start none of them", async () => {
      const user = getUser();
      const { client, id } = await sessionWith(user, "echo work >file");
      await client.terminals.start(id, { terminal: "agent", onResume: "touch resumed" });
      await client.jobs.run(id, ["touch", "scheduled"], { name: "hourly", every: "1h" });
      const forks = await Promise.all([user.session({ fork: id }), user.session({ fork: { session: id } })]);
      for (const fork of forks) {
        expect(await client.terminals.list(fork)).toEqual([]);
        expect(await client.jobs.list(fork)).toEqual([]);
        expect(await new SessionFiles(client, fork).sh("ls; cat file")).toBe("file\nwork");
      }
      expect(await client.terminals.list(id)).toMatchObject([{ name: "agent" }]);
    });

    test("a source that cannot be found leaves no session", async () => {
      const user = getUser();
      const id = await user.session({ name: "only" });
      for (const [source, message] of [
        ["olny", 'There is no session "olny"'],
        ["only@missing", '"missing"'],
        ["only@", "SESSION@SNAPSHOT"],
        ["", "SESSION@SNAPSHOT"],
      ]) {
        const result = await user.run(["sessions", "create", "--fork", source]);
        expect(result).toMatchObject({ code: 1, stdout: "", stderr: expect.stringContaining(message) });
      }
      expect(await user.json("ls")).toMatchObject([{ id }]);
    });
  });
}
