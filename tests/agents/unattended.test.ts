// The status of real coding agents in a terminal that nobody is attached to.
import { describe, expect, test } from "vitest";
import { type AgentRun, useCodingAgent } from "./agent-run.js";
import { REPORTING_AGENTS } from "./coding-agents.js";

const ESCAPE = "\x1b";

/** The session's activity, as `netclode ls` has it. */
async function listed({ host }: AgentRun) {
  const [session] = await host.json("ls");
  return session.activity;
}

describe.each(REPORTING_AGENTS)("$name", (agent) => {
  const prepare = useCodingAgent(agent);
  const { app, permission } = agent;

  test("is idle at its start, works during each turn, and is done only after it", async () => {
    const run = await prepare();
    async function expectTurn(waiting: Promise<unknown>, text: string) {
      await run.api.asked();
      await expect.poll(() => listed(run)).toMatchObject({ state: "working", app, terminal: run.terminal });
      expect(await Promise.race([waiting, "still waiting"])).toBe("still waiting");

      await run.api.reply({ text });
      expect(await waiting).toMatchObject({ state: "done", app });
      await run.waitForScreen(text);
      await expect.poll(() => listed(run)).toMatchObject({ state: "done", app });
    }

    const waitFromTheStart = run.wait();
    await run.start();
    await expect.poll(() => run.activity()).toMatchObject({ state: "idle", app });
    await run.sendTask();
    await expectTurn(waitFromTheStart, "The first answer.");

    // This wait starts while `ls` may still show the first turn as done.
    await run.sendTask();
    await expectTurn(run.wait(), "The second answer.");
    expect(await run.host.json("wait", run.session.id)).toMatchObject({ activity: { state: "done", app } });
  });

  test("is blocked at a permission prompt, until one key allows or refuses the command", async () => {
    const run = await prepare();
    await run.start();
    for (const [index, key] of permission.allowKeys.entries()) {
      const file = `allowed-${index}`;
      const command = `touch ${file}`;
      const blocked = { state: "blocked", kind: "permission", message: permission.message(command), app };
      await run.beginTurn();
      expect(await run.askPermission(command)).toMatchObject(blocked);
      await expect.poll(() => listed(run)).toMatchObject(blocked);
      expect(run.hasFile(file)).toBe(false);

      await run.send(key);
      await run.wait("working");
      await run.api.reply({ text: "The file is there." });
      expect(await run.wait()).toMatchObject({ state: "done", app });
      expect(run.hasFile(file)).toBe(true);
    }

    await run.beginTurn();
    await run.askPermission("touch refused");
    await run.send(ESCAPE);
    await run.wait(agent.stateAfterCancel);
    expect(run.hasFile("refused")).toBe(false);
  });

  describe.each(["working", "blocked"])("killed while %s", (state) => {
    async function kill(run: AgentRun, victim: "program" | "launcher") {
      await run.beginTurn();
      if (state === "blocked") await run.askPermission("touch never");
      expect(await run.activity()).toMatchObject({ state });
      const pids = await run.processIds();
      expect(pids.length).toBeGreaterThan(0);
      await run.session.sh(`kill -9 ${victim === "launcher" ? pids[0] : pids.at(-1)}`);
    }

    /** A result may be left, which says how the command ended. Input clears that, and nothing else may be under it. */
    async function expectNothingLeft(run: AgentRun) {
      const isStale = (activity) => ["working", "blocked"].includes(activity?.state);
      await expect.poll(async () => isStale(await run.activity())).toBe(false);
      await expect.poll(async () => isStale(await listed(run))).toBe(false);
      await run.send("touch ~/workspace/$NETCLODE_TERMINAL/project/shell-is-back\r");
      await expect.poll(() => run.hasFile("shell-is-back")).toBe(true);
      await expect.poll(() => listed(run)).toBeNull();
      expect(await run.activity()).toBeNull();
    }

    test("as the terminal's command, it leaves no state behind", async () => {
      const run = await prepare();
      await run.start();
      await kill(run, "program");
      expect(await run.wait("done", "error")).toMatchObject({ state: "error" });
      await expectNothingLeft(run);
    });

    test("under a shell, it leaves no state behind", async () => {
      const run = await prepare();
      await run.startInShell();
      await kill(run, "program");
      await expectNothingLeft(run);
    });

    if (agent.hasLauncher) {
      test("its launcher leaves no state behind, though the program may still draw", async () => {
        const run = await prepare();
        await run.startInShell();
        await kill(run, "launcher");
        await expectNothingLeft(run);
      });
    }
  });
});
