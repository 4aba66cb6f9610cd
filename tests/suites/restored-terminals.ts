// What a pause keeps of the terminals. The local and the cluster tests both run it.
import { describe, expect, test } from "vitest";
import { Puppet } from "../support/puppet.js";
import type { User } from "../support/user.js";

export function restoredTerminalsSuite(getUser: () => User) {
  describe("after a pause", () => {
    test("terminals come back with their folders, screens and results, and only on-resume commands start", async () => {
      const user = getUser();
      const client = user.client();
      const { sessions, terminals } = client;
      const id = await user.session();
      const peek = (terminal: string) => terminals.peek(id, { terminal, scrollback: 100 });
      await terminals.send(id, "mkdir 'a b'; cd 'a b'; printf 'seen-%s\\n\\033[?1049h\\033[?1000hfull-%s' 1 2; cat\r");
      await terminals.start(id, { terminal: "dev", onResume: "echo again-$NETCLODE_TERMINAL >>ran; cat ran" });
      await terminals.send(id, "exit\r", { terminal: "gone" });
      const [finished, asking] = await Promise.all([
        Puppet.start(client, id, "finished"),
        Puppet.start(client, id, "asking"),
      ]);
      await finished.report("done", { msg: "All tests pass" });
      await asking.report("blocked");
      await expect.poll(() => peek("main")).toContain("full-2");
      await expect
        .poll(() => sessions.get(id))
        .toMatchObject({ activities: [{ state: "blocked" }, { state: "done" }] });
      const result = await finished.activity();

      expect((await sessions.pause(id)).activities).toEqual([result]);
      expect(await sessions.waitFor({ sessions: [id] })).toMatchObject({ status: "paused", activity: result });
      await sessions.resume(id);
      await expect.poll(() => peek("dev")).toMatch(/earlier output.*\nagain-dev\n[^\n]*\$\n$/);
      expect(await terminals.list(id)).toMatchObject([{ name: "dev", started: true }]);
      const all = await user.json("terminals", "list", id, "--all");
      expect(all.map(({ name }) => name).sort()).toEqual(["asking", "dev", "finished", "main"]);
      expect(all[0]).toMatchObject({ name: "main", started: false, cwd: "/agent/workspace/a b", activity: null });
      expect(await sessions.waitFor({ sessions: [id] })).toMatchObject({ activities: [result] });
      expect(await peek("main")).toMatch(/\nseen-1\nfull-2\n\[netclode: .*earlier output/);

      const shell = await user.shell([id]);
      expect(shell.text()).toMatch(/\nseen-1\nfull-2\n\[netclode: .*earlier output/);
      expect(shell.emulator.modes.mouseTrackingMode).toBe("none");
      expect(await shell.run("pwd; touch ~/.netclode/no-saved-screens")).toBe("/agent/workspace/a b");
      await shell.detach();
      await terminals.close(id, { terminal: "finished" });
      await terminals.start(id, { terminal: "dev", onResume: "" });

      await sessions.pause(id);
      await sessions.resume(id);
      const { stdout: saved } = await client.exec(id, ["cat", "../.netclode/terminals.json"]);
      expect(saved).not.toContain("earlier output");
      expect(await terminals.list(id, { all: true })).toMatchObject(
        ["main", "dev", "asking"].map((name) => ({ name, started: false })),
      );
      await expect.poll(() => sessions.get(id)).toMatchObject({ activity: null });
    });
  });
}
