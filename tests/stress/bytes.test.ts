// A terminal's input and output arrive whole, also through floods and stalls.
import { createHash } from "node:crypto";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { useLocalHost } from "../support/local-host.js";
import { agentPid, cpuTicks, residentMib } from "../support/proc.js";
import { PROMPT } from "../support/pty-program.js";

const host = useLocalHost();
const numbers = (count: number) => Array.from({ length: count }, (_, index) => `${index + 1}\r\n`).join("");
const fileIn = (id: string, name: string) => () =>
  existsSync(join(host.workspace(id), name)) && readFileSync(join(host.workspace(id), name), "latin1");

test("every line comes before the exit code, also to a client that is slow around the exit", async () => {
  const id = await host.session();
  const { terminals } = host.client();
  const expected = `${numbers(20_000)}\x1b]9999;pty-exit;7\x07`;
  const runs = Array.from({ length: 12 }, async (_, lane) => {
    for (let round = 0; round < 3; round++) {
      let output = "";
      const onOutput = (data) => {
        output += Buffer.from(data).toString("latin1");
        // node-pty gives up on unread output 200 ms after the exit.
        return lane % 2 ? new Promise((resolve) => setTimeout(resolve, 300)) : undefined;
      };
      const attachment = await terminals.attach(id, { terminal: `t${lane}`, onOutput });
      attachment.write("exec sh -c 'seq 1 20000; exit 7'\r");
      expect(await attachment.done).toEqual({ kind: "exited", code: 7 });
      expect(output.endsWith(expected)).toBe(true);
    }
  });
  await Promise.all(runs);
});

test("the CLI draws the last line before it exits, even if its terminal was not reading", async () => {
  const id = await host.session();
  const shell = await host.shell([id]);
  shell.pty.pause();
  shell.type("seq 1 20000; exit 7\r");
  await expect.poll(() => host.client().terminals.list(id)).toEqual([]);
  shell.pty.resume();
  expect(await shell.exited).toBe(7);
  expect(shell.raw).toContain(numbers(20_000));
});

test("a program that closes the terminal before it exits keeps its own code", async () => {
  const attachment = await host.client().terminals.attach(await host.session(), { onOutput() {} });
  attachment.write("exec sh -c 'sleep .2; exit 6' </dev/null &>/dev/null\r");
  expect(await attachment.done).toEqual({ kind: "exited", code: 6 });
});

test("a paste of 1 MiB arrives whole", async () => {
  const id = await host.session();
  const shell = await host.shell([id]);
  const paste = Array.from({ length: 65_536 }, (_, line) => `${`line ${line}`.padEnd(15, ".")}\n`).join("");
  shell.type("echo start$((1+1)); cat > pasted\r");
  await shell.waitFor("start2");
  shell.type(`${paste}\x04`);
  await shell.waitFor(PROMPT);
  const digest = (text) => createHash("sha256").update(text).digest("hex");
  await expect.poll(() => digest(fileIn(id, "pasted")())).toBe(digest(paste));
});

test("input that the program does not read leaves the agent idle and answering, and the detach key working", async () => {
  const id = await host.session();
  const shell = await host.shell([id]);
  shell.type("stty raw -echo; while :; do printf .; sleep .05; done\r");
  await shell.waitFor("...");
  shell.type("x".repeat(1024 * 1024));
  const dots = async (more: number) => {
    const goal = shell.raw.length + more;
    await expect.poll(() => shell.raw.length).toBeGreaterThan(goal);
  };
  await dots(10);
  const [before, startedAt] = [cpuTicks(agentPid(host, id)), Date.now()];
  await dots(30);
  // A tick is 10 ms. Spinning would use all of the time that has passed, or a fair share of it on a busy machine.
  expect((cpuTicks(agentPid(host, id)) - before) * 10).toBeLessThan((Date.now() - startedAt) / 5);
  expect(await host.ok("terminals", "peek", id)).toContain("...");
  await shell.detach();
  expect(shell.text()).toMatch(/\d+ bytes of input had not been sent/);
});

test("Ctrl+C gets through a flood into a slow terminal after little more output, and memory stays flat", async () => {
  const id = await host.session();
  const shell = await host.shell([id]);
  // About 200 KB/s.
  const throttle = shell.pty.onData((data) => {
    shell.pty.pause();
    setTimeout(() => shell.pty.resume(), data.length / 200);
  });
  const pids = [shell.pid, host.server.status().pid, agentPid(host, id)];
  shell.type("yes\r");
  await expect.poll(() => shell.raw.length).toBeGreaterThan(200_000);
  const before = pids.map(residentMib);
  await expect.poll(() => shell.raw.length).toBeGreaterThan(700_000);
  for (const [index, pid] of pids.entries()) expect(residentMib(pid) - before[index]).toBeLessThan(40);

  const atInterrupt = shell.raw.length;
  shell.type("\x03");
  await shell.waitFor(PROMPT);
  throttle.dispose();
  expect(shell.raw.length - atInterrupt).toBeLessThan(256 * 1024);
});

test("a stopped viewer holds up nobody, and later gets a snapshot", async () => {
  const id = await host.session();
  const stopped = await host.shell([id]);
  const running = await host.shell([id]);
  process.kill(stopped.pid, "SIGSTOP");
  running.type("seq 1000000\r");
  await running.waitFor(/999999\n1000000\n.*\$$/);
  expect(running.raw).toContain(numbers(1_000_000));
  expect((await host.shell([id])).screen()).toContain("999999\n1000000\n");

  process.kill(stopped.pid, "SIGCONT");
  await stopped.waitFor(/999999\n1000000\n.*\$/);
  expect(stopped.text()).toContain("Some output scrolled by");
  expect(stopped.raw.length).toBeLessThan(3_000_000);
});

test("a program goes on when its only viewer has stalled, and when it has none", async () => {
  const id = await host.session();
  const { terminals } = host.client();
  const stalled = await terminals.attach(id, { onOutput: () => new Promise(() => {}) });
  stalled.write("seq 1000000; echo yes > first\r");
  await terminals.send(id, "seq 1000000; echo yes > second\r", { terminal: "unwatched" });
  for (const name of ["first", "second"]) await expect.poll(fileIn(id, name)).toBe("yes\n");
  const lines = (await terminals.peek(id, { terminal: "unwatched", scrollback: 10_000 }))
    .split("\n")
    .filter((line) => /^\d+$/.test(line));
  expect(lines.length).toBeGreaterThan(10_000);
  expect(lines).toEqual(lines.map((_, index) => `${1_000_001 - lines.length + index}`));
});

test("Backspace erases a whole character", async () => {
  const shell = await host.shell([await host.session()]);
  shell.type("echo go$((1+1)); od -c\r");
  await shell.waitFor("go2");
  shell.type("é\x7fx\r\x04");
  await shell.waitFor(/0000000 +x +\\n\n0000002/);
});

test("huge counts and endless sequences leave the agent answering, in bounded memory", async () => {
  const id = await host.session();
  const { terminals } = host.client();
  const counts = String.raw`for f in S T L M I Z b @ P X; do printf "x\033[2147483647$f\302\2332147483647$f"; done`;
  const endless = String.raw`for o in ']0;' P '[' _; do printf "\033$o"; head -c 12000000 /dev/zero | tr '\0' 1; done`;
  const queries = String.raw`stty raw -echo; yes $'\033[c' | head -c 100000`;
  await terminals.send(id, `${counts}; ${endless}; ${queries}; printf '\\033\\\\fin%s' ished; sleep 600\r`);
  await expect.poll(() => terminals.peek(id), { timeout: 80_000, interval: 250 }).toContain("finished");
  expect(residentMib(agentPid(host, id))).toBeLessThan(250);
});

test("a viewer that arrives inside a long sequence sees none of it as text", async () => {
  const id = await host.session();
  await host.ok(
    "terminals",
    "send",
    id,
    String.raw`printf 'A\033_%05000d' 0; echo > begun; read -s; printf '%0100d\033\\B\n' 0`,
    "--enter",
  );
  await expect.poll(() => fileIn(id, "begun")()).toBe("\n");
  const shell = host.onTerminal(["shell", id]);
  await shell.waitFor(/\nA$/);
  shell.type("\r");
  await shell.waitFor("\nAB\n");
});

test("a program that prints the exit sequence detaches nobody, and the sequence is removed", async () => {
  const shell = await host.shell([await host.session()]);
  const spliced = String.raw`\033]99\033]9999;pty-exit;1\00799;pty-exit;2\007`;
  expect(await shell.run(String.raw`printf 'a\033]9999;pty-'; sleep .1; printf 'exit;0\007b\n${spliced}\n'`)).toMatch(
    /^ab\n/,
  );
  expect(shell.raw).not.toContain("\x1b]9999;pty-exit;");
  expect(await shell.run("echo still here")).toBe("still here");
});
