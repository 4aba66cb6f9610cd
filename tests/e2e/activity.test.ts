import { createInterface } from "node:readline";
import { describe, expect, onTestFinished, test } from "vitest";
import { activitySuite } from "../suites/activity.js";
import { restoredTerminalsSuite } from "../suites/restored-terminals.js";
import { useLocalHost } from "../support/local-host.js";
import { Puppet } from "../support/puppet.js";
import { Recorder } from "../support/recorder.js";
import { useSession } from "../support/shared-session.js";

const host = useLocalHost();

activitySuite(() => host);
restoredTerminalsSuite(() => host);

describe("locally", () => {
  const session = useSession(() => host, "--name", "local");

  test("the agent answers the probe itself, once, and before the reply to a later query", async () => {
    const answer = "\x1b]7501;?:states=idle,working,done,blocked,error:kinds=permission,question,auth";
    const recorder = await Recorder.start(host, session.id);
    await recorder.print("\x1b]7501;?\x1b\\\x1b[5n");
    await recorder.gets(`${answer}\x1b\\\x1b[0n`);

    const shell = host.onTerminal(["shell", session.id, "-t", recorder.terminal]);
    await recorder.print("attached\n");
    await shell.waitFor("attached");
    await recorder.print("\x1b]7501;?\x07\x1b[5n");
    await recorder.gets(`${answer}\x07\x1b[0n`);
    expect(shell.raw).not.toContain("7501");
  });

  test("the shell's prompt marks reach no viewer, and leave `$?`, `set -e` and PROMPT_COMMAND alone", async () => {
    const shell = await host.shell([session.id, "-t", "marks"]);
    await shell.run(". ~/.bashrc; set -eu; false && true");
    expect(await shell.run('echo "$?:$PROMPT_COMMAND"')).toBe("1:history -a; history -a;");
    expect(shell.raw).not.toContain("9999");
    await shell.detach();
  });

  test.for([
    ["its prompt hook", "true"],
    ["no hook", "PS0=; unset PROMPT_COMMAND"],
    ["a nested shell", "env -u PS0 bash --norc"],
  ])("a state ends with its program under %s", async ([name, setUp]) => {
    const { terminals } = host.client();
    const terminal = name.slice(0, 7);
    const activity = async () => (await terminals.list(session.id)).find((one) => one.name === terminal).activity;
    await terminals.send(session.id, `${setUp}\r`, { terminal });
    await terminals.send(session.id, `sh -c 'printf "\\033]2;✋  Action Required\\007"; echo $$ >pid; exec cat'\r`, {
      terminal,
    });
    await expect.poll(activity).toMatchObject({ state: "blocked", app: "gemini" });
    await session.sh("until test -s pid; do sleep 0.02; done; kill -9 $(cat pid); rm pid");
    await expect.poll(async () => (await activity())?.state).not.toBe("blocked");
    await terminals.close(session.id, { terminal });
  });

  test("a terminal's command runs in its own folder whatever the profile does, or else it fails", async () => {
    const client = host.client();
    const id = await host.session();
    const outcome = async (terminal: string, bashrc: string) => {
      await client.files.write(id, "~/.bashrc", `case $- in *i*) ;; *) return ;; esac\nexport A=set\n${bashrc}\n`);
      await client.terminals.start(id, { terminal, cwd: "/tmp", command: ["sh", "-c", 'echo "$A in $PWD"'] });
      const { activities } = await client.sessions.waitFor({ sessions: [id], terminal });
      const { state } = activities.find((activity) => activity.terminal === terminal);
      return [state, (await client.terminals.peek(id, { terminal })).split("\n")[0]];
    };
    expect(await outcome("moves", "exec 9>/dev/null; cd /")).toEqual(["done", "set in /tmp"]);
    expect(await outcome("replaces", "cd /; exec dash")).toEqual(["done", "set in /tmp"]);
    expect((await outcome("exits", "exit"))[0]).toBe("error");

    const typo = client.terminals.attach(id, {
      terminal: "typo",
      cwd: "biuld",
      command: ["touch", "ran"],
      onOutput() {},
    });
    await expect(typo).rejects.toThrow('no folder "biuld", so the command was not started');
    // The last shell has exited too, but its result can still be listed and dismissed.
    await expect
      .poll(() => client.terminals.list(id, { all: true }))
      .toMatchObject([
        { name: "moves" },
        { name: "replaces" },
        { name: "exits", started: false, activity: { state: "error" } },
      ]);
    await client.terminals.close(id, { terminal: "exits" });
    expect(await client.terminals.list(id, { all: true })).toHaveLength(2);
  });

  test("a command that is itself a shell has no result at its first prompt", async () => {
    const { terminals } = host.client();
    await terminals.start(session.id, { terminal: "inner", command: ["bash"] });
    await expect.poll(() => terminals.peek(session.id, { terminal: "inner" })).toMatch(/\$\n$/);
    expect((await terminals.list(session.id)).find(({ name }) => name === "inner").activity).toBe(null);
  });

  test("`ls --watch` keeps a table current, and with --json prints one array a line", async () => {
    const agent = await Puppet.start(host.client(), session.id);
    const table = host.onTerminal(["ls", "--watch"], { cols: 80 });
    const child = host.spawn(["ls", "--watch", "--json"]);
    onTestFinished(() => child.kill());
    const lines = [];
    createInterface(child.stdout).on("line", (line) => lines.push(JSON.parse(line)));
    await table.waitFor(/local +admin +ready/);

    await agent.report("blocked", { msg: `May I? ${"x".repeat(200)}` });
    await table.waitFor(/^ID .*\n.* local .* blocked \d+s .* May I\? x+$/);
    await expect.poll(() => lines.at(-1)).toMatchObject([{ name: "local", activity: { state: "blocked" } }]);
    process.kill(table.pid, "SIGINT");
    expect(await table.exited).toBe(130);
  });

  test("a message marks a terminal, or else the session, until it has been seen", async () => {
    const { sessions, terminals } = host.client();
    const agent = await Puppet.start(host.client(), session.id);
    await agent.report("working");
    await terminals.notify(session.id, "line one\r\n\x1b[2Jline two", { terminal: agent.terminal });
    await terminals.notify(session.id, "é".repeat(5000));
    const { activities } = await sessions.waitFor({ sessions: [session.id] });
    expect(activities).toMatchObject([
      { state: "done", terminal: agent.terminal, message: "line one [2Jline two" },
      { state: "done", terminal: null, message: `${"é".repeat(300)}…` },
    ]);
    await agent.attach();
    await expect.poll(() => sessions.get(session.id)).toMatchObject({ activities: [{ state: "working" }] });
    await expect(terminals.notify(session.id, " ")).rejects.toMatchObject({ reason: "invalid" });
  });

  test("bad input is refused with its cause", async () => {
    const { sessions, terminals } = host.client();
    const refusals = [
      [["wait", "--until", "finished"], 2, /"finished" is not a state/],
      [["wait", "locl"], 1, /Did you mean "local"/],
      [["shell", "local", "make"], 2, /Put -- before a command/],
      [["shell", "--next", "--", "make"], 2, /takes no command/],
    ];
    for (const [args, code, cause] of refusals) {
      expect(await host.run(args)).toMatchObject({ code, stderr: expect.stringMatching(cause) });
    }
    await expect(sessions.waitFor({ until: [] })).rejects.toThrow("No state is given");
    const start = (options) => terminals.start(session.id, { terminal: "bad", ...options });
    await expect(start({ cwd: "nowhere" })).rejects.toThrow("no folder /agent/workspace/nowhere");
    await expect(start({ command: ["a\0"] })).rejects.toThrow("NUL");
    await expect(start({ onResume: "x".repeat(20_000) })).rejects.toThrow("at most 16 KiB");
    expect(await terminals.list(session.id, { all: true })).not.toContainEqual(
      expect.objectContaining({ name: "bad" }),
    );
  });
});
