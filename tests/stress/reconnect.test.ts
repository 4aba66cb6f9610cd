// Broken connections, and what a reconnect may and may not do.
import fc from "fast-check";
import { expect, onTestFinished, test, vi } from "vitest";
import { useLocalHost } from "../support/local-host.js";
import { agentPid, descriptors } from "../support/proc.js";
import { PROMPT } from "../support/pty-program.js";
import { Tmux } from "../support/tmux.js";
import { NETCLODE } from "../support/user.js";

const host = useLocalHost();
const range = (count: number) => Array.from({ length: count }, (_, index) => index + 1);

test("a counter and typed lines each arrive once and in order, through cut connections and a killed control plane", async () => {
  const id = await host.session();
  const { proxy, user } = await host.behindProxy();
  // This viewer is on the control plane's own machine, so it restarts the control plane when it dies.
  const local = await host.shell([id]);
  const shell = await user.shell([id]);
  shell.type(
    "stty -echo; i=0; while sleep .01; do echo out $((++i)).; done & while read line; do echo in $line.; done\r",
  );
  await shell.waitFor("out 1");
  for (const round of range(6)) {
    for (const line of range(20)) {
      shell.type(`${(round - 1) * 20 + line}\r`);
      if (line === 10) await (round === 3 ? host.killServer() : proxy.cut());
    }
    await expect.poll(() => shell.raw).toContain(`in ${round * 20}.`);
  }
  for (const viewer of [shell, local]) {
    await expect.poll(() => viewer.raw).toContain("in 120.");
    const seen = (word) =>
      [...viewer.raw.matchAll(new RegExp(`${word} (\\d+)\\.`, "g"))].map(([, number]) => Number(number));
    expect(seen("in")).toEqual(range(120));
    expect(seen("out")).toEqual(range(seen("out").length));
  }
});

test("bytes arrive exactly once, both ways, under random cuts", async () => {
  const id = await host.session();
  const { proxy, user } = await host.behindProxy();
  let output = "";
  let cutAt = [];
  const onOutput = (data) => {
    output += Buffer.from(data).toString("latin1");
    if (output.length >= cutAt[0] && cutAt.shift() !== undefined) proxy.cut();
  };
  const attachment = await user.client().terminals.attach(id, { onOutput });
  attachment.write("stty raw -echo; echo go$((1+1)); cat\r");
  await expect.poll(() => output).toMatch(/go2\n$/);
  const writes = fc.array(fc.constantFrom(1, 100, 20_000, 300_000), { minLength: 1, maxLength: 5 });
  await fc.assert(
    fc.asyncProperty(writes, fc.array(fc.nat(), { maxLength: 3 }), async (sizes, cuts) => {
      const parts = sizes.map((size, part) =>
        range(size)
          .map((at) => (at * at + part).toString(36).at(-1 - (at % 2)) ?? "-")
          .join(""),
      );
      const sent = parts.join("");
      output = "";
      cutAt = cuts.map((cut) => cut % sent.length).sort((a, b) => a - b);
      for (const part of parts) attachment.write(part);
      await expect.poll(() => output.length).toBeGreaterThanOrEqual(sent.length);
      expect(output === sent).toBe(true);
      // A connection that lives only a moment makes the next wait longer, as it should.
      attachment.resume();
    }),
    { seed: 6, numRuns: 6, endOnFailure: true },
  );
  expect(proxy.accepted).toBeGreaterThan(4);
});

test("while it is away the CLI says so, and afterwards the screen is as it was", async () => {
  const id = await host.session();
  const { proxy, user } = await host.behindProxy();
  const tmux = await Tmux.start([...NETCLODE, "shell", id], user.env);
  await tmux.waitFor(/\$$/);
  await tmux.type(
    String.raw`seq 30; printf '\033[44m日本語 wide %.0s' 1 2 3 4 5 6; printf '\033[m\r\033[3C\033[1;32m'; read -s; echo green` +
      "\r",
  );
  await tmux.waitFor(/30\n.*wide$/);
  const before = await tmux.picture();
  proxy.down();
  await tmux.waitFor("connection lost, reconnecting. Ctrl+] detaches.");
  expect(await tmux.text()).toContain("\n29\n30\n");
  proxy.mend();
  await expect.poll(() => tmux.picture()).toEqual(before);
  await tmux.type("\r");
  await expect.poll(() => tmux.text("-e")).toMatch(/\x1b\[1m\x1b\[32m(\x1b\[49m)?green/);
});

test("the message leaves no trace either when the window has been resized since the row was drawn", async () => {
  const id = await host.session();
  const { proxy, user } = await host.behindProxy();
  const tmux = await Tmux.start([...NETCLODE, "shell", id], user.env, 50, 10);
  await tmux.waitFor(PROMPT);
  // The resize ends the scroll region, so the line feed moves down and does not scroll.
  const script = String.raw`clear; printf '\e[1;5rREADY'; read -s; printf '\e[5Hone\ntwo\e[6;4H'; read`;
  await tmux.type(`${script}\r`);
  await tmux.waitFor(/^READY$/);
  await tmux.run("resize-window", "-x", "40", "-y", "12");
  await expect.poll(() => host.client().terminals.list(id)).toMatchObject([{ cols: 40 }]);
  await tmux.type("\r");
  await tmux.waitFor("one\ntwo");
  const before = await tmux.picture();
  proxy.down();
  await tmux.waitFor("connection lost");
  proxy.mend();
  await expect.poll(() => tmux.picture(), { timeout: 10_000 }).toEqual(before);
});

test("a resize during an outage takes effect after it, and the detach key works during one", async () => {
  const id = await host.session();
  const { proxy, user } = await host.behindProxy();
  const shell = await user.shell([id]);
  proxy.down();
  await shell.waitFor("reconnecting");
  shell.resize(111, 33);
  shell.type("stty size\r");
  proxy.mend();
  await shell.waitFor("33 111");

  proxy.down();
  await shell.waitFor("reconnecting");
  shell.type("\x1b[93;5u");
  expect(await shell.exited).toBe(0);
  expect(shell.text()).not.toContain("reconnecting");
});

test("a detach on a dead connection says that unconfirmed keys may be lost, and on a live one it does not", async () => {
  const id = await host.session();
  const { proxy, user } = await host.behindProxy();
  const live = await user.client().terminals.attach(id, { onOutput() {} });
  live.write("# arrives\r");
  await live.detach();
  expect(await live.done).toEqual({ kind: "detached", unsentBytes: 0 });

  const shell = await user.shell([id]);
  proxy.stall();
  shell.type("echo lost\r");
  await shell.detach();
  expect(shell.text()).toContain("10 bytes of input had not been sent or not confirmed, and may be lost");
});

test.each([
  [
    "has exited, gives its last output and its code",
    (client, id) => client.terminals.send(id, "echo last$((1+1)); exit 9\r"),
    9,
    "last2",
  ],
  ["was paused, does not resume it", (client, id) => client.sessions.pause(id), 255, "was paused"],
  ["was deleted, says so", (client, id) => client.sessions.delete(id), 255, "was deleted"],
  [
    "has restarted, starts no shell",
    (client, id) => client.sessions.pause(id).then(() => client.sessions.resume(id)),
    255,
    "The shell has gone",
  ],
])("a reconnect to a session that %s", async (_name, meanwhile, code, message) => {
  const id = await host.session();
  const { proxy, user } = await host.behindProxy();
  const shell = await user.shell([id]);
  const client = host.client();
  proxy.down();
  await meanwhile(client, id);
  const statuses = async () => (await client.sessions.list()).map(({ status }) => status);
  const running = () => client.terminals.list(id).catch(() => []);
  await expect.poll(running).toEqual([]);
  const before = await statuses();
  proxy.mend();
  expect(await shell.exited).toBe(code);
  expect(shell.text()).toContain(message);
  expect([await statuses(), await running()]).toEqual([before, []]);
});

test("input is never sent to a shell that has replaced the one it was typed for", async () => {
  const id = await host.session();
  const { proxy, user } = await host.behindProxy();
  const away = await user.shell([id]);
  proxy.down();
  away.type("echo misdirected\r");
  await host.ok("terminals", "close", id);
  const successor = await host.shell([id]);
  proxy.mend();
  expect(await away.exited).toBe(255);
  expect(away.text()).toContain("a new one has taken its place");
  await successor.run(":");
  expect(successor.text()).not.toContain("misdirected");
});

test("a laptop that wakes gives its old connection up, and drops with a notice the keys typed before it slept", async () => {
  const id = await host.session();
  const { proxy, user } = await host.behindProxy();
  let output = "";
  const notices = [];
  const attachment = await user.client().terminals.attach(id, {
    onOutput: (data) => {
      output += Buffer.from(data);
    },
    onNotice: (text) => notices.push(text),
  });
  proxy.stall();
  proxy.mend();
  attachment.write("echo too-late\r");
  vi.setSystemTime(Date.now() + 3_600_000);
  onTestFinished(() => {
    vi.useRealTimers();
  });
  await expect.poll(() => notices).toEqual([expect.stringContaining("Dropped 14 bytes")]);
  attachment.write("echo awake$((1+1))\r");
  await expect.poll(() => output).toContain("awake2");
  expect(output).not.toContain("too-late");
  // The new stream has replaced the old one, which the agent would otherwise still count.
  expect(await host.client().terminals.list(id)).toMatchObject([{ viewers: 1 }]);
});

test("after 200 attaches that are dropped, viewers and descriptors are back where they began", async () => {
  const id = await host.session();
  const { proxy, user } = await host.behindProxy();
  const { terminals, sessions } = host.client();
  await terminals.send(id, "");
  const session = await sessions.get(id);
  const pids = [host.server.status().pid, agentPid(host, id)];
  const before = pids.map(descriptors);
  for (const _batch of range(10)) {
    const clients = range(20).map(() => user.client());
    await Promise.all(clients.map((client) => client.terminals.attach(session, { onOutput() {} })));
    proxy.cut();
    for (const client of clients) client.close();
    await expect.poll(() => terminals.list(id)).toMatchObject([{ viewers: 0 }]);
  }
  await expect.poll(() => pids.map((pid, index) => Math.max(0, descriptors(pid) - before[index]))).toEqual([0, 0]);
});
