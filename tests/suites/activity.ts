// Which terminal needs its user: from a program's output to `ls`, `wait` and `shell`. Both backends run it.
import { describe, expect, test } from "vitest";
import { PROMPT } from "../support/pty-program.js";
import { Puppet, statusReport } from "../support/puppet.js";
import { useSession } from "../support/shared-session.js";
import type { User } from "../support/user.js";

export function activitySuite(getUser: () => User) {
  describe("activity", () => {
    const session = useSession(getUser, "--name", "agents");
    const puppet = (terminal?: string) => Puppet.start(getUser().client(), session.id, terminal);

    test("with nobody attached, a session shows its most urgent terminal, and `wait` returns for it", async () => {
      const user = getUser();
      const [build, agent] = await Promise.all([puppet("build"), puppet("agent")]);
      await build.report("working", { app: "make" });
      await expect.poll(() => build.storedActivity()).toMatchObject({ state: "working", kind: null, message: "" });
      const waiting = user.run(["wait"]);
      await agent.print("\x1b]2;Fix the tests\x07");
      await agent.report("blocked", { app: "claude-code", kind: "permission", msg: "Run <b>rm</b>? \u202e@channel" });

      expect(await waiting).toMatchObject({ code: 0, stdout: "agents\n" });
      const activity = {
        state: "blocked",
        kind: "permission",
        message: "Run <b>rm</b>?  @channel",
        app: "claude-code",
        terminal: "agent",
        since: expect.stringMatching(/^\d{4}-.*Z$/),
      };
      await expect.poll(() => agent.storedActivity()).toEqual(activity);
      expect(await user.json("sessions", "get", "agents")).toMatchObject({ activity });
      expect(await user.ok("ls")).toMatch(/agents .* ready .* blocked \d+s +\[agent\] Run <b>rm<\/b>\? {2}@channel$/m);
      expect(await user.json("terminals", "list", "agents")).toContainEqual(
        expect.objectContaining({ name: "agent", title: "Fix the tests", cwd: "/agent/workspace", activity }),
      );
      expect(await user.json("wait", "agents", "-t", "build", "--until", "Working, idle")).toMatchObject({ activity });
      expect(await user.run(["wait", "agents", "--until", "done", "--timeout", "0.3s"])).toMatchObject({
        code: 124,
        stdout: "",
      });
    });

    test("a wait after a send never sees the turn before", async () => {
      const { sessions, terminals } = getUser().client();
      const agent = await puppet();
      const options = { sessions: [session.id], terminal: agent.terminal };
      await agent.report("done", { app: "codex", msg: "turn 0" });
      for (const turn of [1, 2, 3]) {
        await expect.poll(() => agent.storedActivity()).toMatchObject({ message: `turn ${turn - 1}` });
        await terminals.send(session.id, "next", { terminal: agent.terminal });
        const waiting = sessions.waitFor(options);
        expect(await agent.activity()).toMatchObject({ state: "idle", app: "codex", message: "" });
        await agent.report("done", { app: "codex", msg: `turn ${turn}` });
        expect((await waiting).activity.message).toBe(`turn ${turn}`);
      }
    });

    test("a result lasts until a viewer has looked, and being blocked lasts beyond that", async () => {
      const agent = await puppet();
      await agent.report("error", { msg: "No credit" });
      await agent.attach({ readOnly: true });
      const viewer = await agent.attach({ hasFocus: false });
      expect(await agent.activity()).toMatchObject({ state: "error" });
      viewer.setFocus(true);
      await expect.poll(() => agent.activity()).toMatchObject({ state: "idle" });

      viewer.setFocus(false);
      await agent.report("done");
      viewer.suspend();
      viewer.setFocus(true);
      viewer.resume();
      await expect.poll(() => agent.activity()).toMatchObject({ state: "idle" });

      await agent.report("done");
      expect(await agent.activity()).toMatchObject({ state: "done" });
      await viewer.detach();
      await expect.poll(() => agent.activity()).toMatchObject({ state: "idle" });

      await agent.report("blocked");
      const second = await agent.attach();
      second.write("x");
      await second.detach();
      expect(await agent.activity()).toMatchObject({ state: "blocked" });
    });

    test("a program that is killed leaves only its exit code", async () => {
      const agent = await puppet();
      await agent.report("blocked", { id: "dialog" });
      await agent.kill();
      await expect
        .poll(() => agent.storedActivity())
        .toMatchObject({ state: "error", message: expect.stringContaining("exited with 137") });
    });

    test("`shell --next` opens the terminal that has waited longest, and shows its state on the window", async () => {
      const user = getUser();
      const [first, second] = await Promise.all([puppet(), puppet()]);
      await first.print(`\x1b]2;my task\x07first one${statusReport("blocked", { kind: "question" })}`);
      await second.report("blocked");
      await expect.poll(() => second.storedActivity()).toMatchObject({ state: "blocked" });

      const shell = user.onTerminal(["shell", "--next"]);
      const titles = [];
      shell.emulator.onTitleChange((title) => titles.push(title));
      await shell.waitFor("first one");
      await expect.poll(() => titles.at(-1)).toBe("[blocked] my task");
      expect(shell.raw).toContain(statusReport("blocked", { kind: "question" }));
      await first.print(`${statusReport("working", { progress: "40" })}\x1b]2;next task\x07`);
      await expect.poll(() => titles.at(-1)).toBe("[working] next task");
      expect(shell.raw).toContain(statusReport("working", { progress: "40" }));
      await first.report("idle");
      await expect.poll(() => titles.at(-1)).toBe("next task");
      await shell.detach();
      expect(shell.raw.match(/\x1b\]7501;[^\x1b]*/g).at(-1)).toBe("\x1b]7501;state=clear");

      await second.report("clear");
      await expect.poll(() => second.storedActivity()).toBe(null);
      const none = user.onTerminal(["shell", "--next"]);
      expect(await none.exited).toBe(255);
      expect(none.text()).toContain("No terminal needs you");
    });

    test("`shell -- CMD` runs the command once, word for word, and then a shell", async () => {
      const user = getUser();
      const script =
        'trap "exit 7" INT; echo "$1 in $NETCLODE_SESSION/$NETCLODE_TERMINAL"; while :; do sleep 0.1; done';
      const args = ["shell", "agents", "-t", "cmd", "--", "sh", "-c", script, "sh", "a 'b' $c --url"];
      const shell = user.onTerminal(args);
      await shell.waitFor("a 'b' $c --url in agents/cmd");
      shell.type("\x1a");
      await shell.waitFor("^Z");
      await shell.detach();

      const again = user.onTerminal(args);
      await again.waitFor("the command was not started");
      again.type("\x03");
      await again.waitFor(PROMPT);
      expect(await again.run("echo $0; jobs")).toBe("/bin/bash");
      expect(again.text().match(/in agents\/cmd/g)).toHaveLength(1);
      again.type("exit 0\r");
      expect(await again.exited).toBe(0);
    });
  });
}
