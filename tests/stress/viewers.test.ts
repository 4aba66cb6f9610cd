// Detaching, reattaching, resizing, queries, and several viewers and terminals.
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { TerminalService } from "#proto/netclode/v1/terminal_pb.js";
import { useLocalHost } from "../support/local-host.js";
import { PROMPT } from "../support/pty-program.js";
import { rawApi } from "../support/raw-api.js";
import { Tmux } from "../support/tmux.js";
import { NETCLODE } from "../support/user.js";

const host = useLocalHost();
const sizeOf = async (id: string) =>
  (await host.client().terminals.list(id)).map(({ cols, rows }) => `${cols}x${rows}`).join();

test("each encoding of the detach key detaches, also when split, and the shell gets none of it", async () => {
  const id = await host.session();
  await host.ok("terminals", "send", id, "stty raw -echo; echo go$((1+1)); cat -v", "--enter");
  for (const parts of [["\x1d"], ["\x1b[93;5u"], ["\x1b[93", ";133:1u"], ["\x1b[27;5;", "93~"]]) {
    const shell = host.onTerminal(["shell", id]);
    await shell.waitFor("go2");
    const typed = shell.screen().split(".").length;
    shell.type(`.${parts[0]}`);
    if (parts[1]) await expect.poll(() => shell.screen().split(".").length).toBe(typed + 1);
    if (parts[1]) shell.type(parts[1]);
    expect(await shell.exited).toBe(0);
  }
  const shell = host.onTerminal(["shell", id, "--detach-key", "Ctrl+A"]);
  await shell.waitFor(/go2\s+\.\.\.\.$/);
  shell.type("\x1b");
  await shell.waitFor(/\.\^\[$/);
  shell.type("\x1d\x1b[200~\x01\x1b[201~");
  await shell.waitFor("^[^]^[[200~^A^[[201~");
  shell.type("\x01");
  expect(await shell.exited).toBe(0);
});

test("old queries are not asked again by a reattach, nor bells rung or the clipboard written", async () => {
  const id = await host.session();
  const first = await host.shell([id]);
  await first.run(String.raw`printf '\033[6n\033[c\a\033]52;c;aGk=\a'; read -rsd c`);
  await first.detach();
  const second = await host.shell([id]);
  expect(await second.run("echo clean")).toBe("clean");
  for (const sequence of ["\x1b[6n", "\x1b[c", "\x1b]52"]) expect(second.raw).not.toContain(sequence);
  expect(second.raw.replace(/\x1b\][^\x07]*\x07/g, "")).not.toContain("\x07");
});

test("each query gets one answer with 0, 1 and 2 clients: from the active one's terminal, or else from the agent", async () => {
  const id = await host.session();
  const { terminals } = host.client();
  // The last query's reply marks the end, and a second read would catch a repeated one.
  const script = String.raw`stty -echo; printf '\033[c\033]11;?\a\033[5n'; read -rsd n all; read -rst .3 -d '' more; echo "got $1: $all$more" | cat -v; stty echo`;
  writeFileSync(join(host.workspace(id), "ask"), script);
  const ask = async (round: number) => {
    await terminals.send(id, `bash ask ${round}\r`);
    await expect.poll(() => terminals.peek(id)).toMatch(new RegExp(`got ${round}: .*\\n.*\\$\\n$`));
    return new RegExp(`got ${round}: (.*)`).exec(await terminals.peek(id))[1];
  };
  const withIdentity = async (identity: number, ...flags: string[]) => {
    const shell = await host.shell([id, ...flags]);
    shell.emulator.parser.registerCsiHandler({ final: "c" }, () => !shell.type(`\x1b[?${identity}c`));
    return shell;
  };
  expect(await ask(0)).toBe("^[[?1;2c^[]11;rgb:0000/0000/0000^G^[[0");
  const first = await withIdentity(61);
  expect(await ask(1)).toBe("^[[?61c^[[0");
  await withIdentity(62);
  await withIdentity(63, "--read-only");
  expect(await ask(2)).toBe("^[[?62c^[[0");
  await first.run(":");
  expect(await ask(3)).toBe("^[[?61c^[[0");
});

test.each(["detach", "SIGTERM", "a fatal error"])(
  "leaving by %s restores the user's terminal and keeps its scrollback",
  async (how) => {
    const id = await host.session();
    const script = `printf '\\033]2;mine\\a'; seq 100; before=$(stty -g); read _; sh -c 'echo $$ > "$0/pid"; exec "$@"' "$0" "$@"; [ $(stty -g) = $before ] && echo restored; read _`;
    const tmux = await Tmux.start(["sh", "-c", script, host.workspace(id), ...NETCLODE, "shell", id], host.env);
    await tmux.waitFor("100");
    const before = await tmux.state();
    await tmux.type("\r");
    await tmux.waitFor(PROMPT);
    await tmux.type(
      String.raw`printf '\033]2;theirs\a\033[?1049h\033[?1003h\033[?1006h\033[>1u\033[?25l\033[?1h\033=\033[?7l\033[3;9r\033[4h\033[3g\033[41mUP%s' SET; sleep 600` +
        "\r",
    );
    await tmux.waitFor("UPSET");
    expect(await tmux.state()).toMatchObject({
      alternate_on: "1",
      mouse_all_flag: "1",
      cursor_flag: "0",
      pane_title: "theirs",
    });

    if (how === "detach") await tmux.type("\x1d");
    else if (how === "SIGTERM") process.kill(Number(readFileSync(join(host.workspace(id), "pid"))), "SIGTERM");
    else await host.ok("sessions", "delete", id);
    await tmux.waitFor("restored");
    expect(await tmux.state()).toEqual({ ...before, cursor_y: expect.any(String) });
    expect(await tmux.text("-S", "-")).toMatch(/^1\n2\n3\n/);
    expect((await tmux.text("-e")).split("\n").at(-1)).toMatch(/^(\x1b\[(0|39|49)m)*restored$/);
  },
);

test("modes that tmux cannot show are restored by a reattach and undone by a detach", async () => {
  const id = await host.session();
  const first = await host.shell([id]);
  await first.run(
    String.raw`printf '\033[>1u\033[>4;2m\033[5 q\033[?1004h\033]8;;http://example.com/\033\\link\033]8;;\033\\\n\033]7;file:///tmp\a\033]9;4;1;40\a\033]9;4;2\a\033]1;tab\a'`,
  );
  const second = await host.shell([id]);
  for (const mode of ["[>1u", "[>4;2m", "[5 q", "[?1004h", "[?2004h", "]8;;http://example.com/\x1b\\link"])
    expect(second.raw).toContain(`\x1b${mode}`);
  for (const note of ["]7;file:///tmp\x07", "]9;4;2;40\x07", "]1;tab\x07"]) expect(second.raw).toContain(`\x1b${note}`);
  const attached = second.raw.length;
  await second.detach();
  for (const mode of ["[<1u", "[>4m", "[0 q", "[?1004l", "[?2004l", "]9;4;0;0\x07"])
    expect(second.raw.slice(attached)).toContain(`\x1b${mode}`);
});

test.each([
  ["vim -u NONE -c 'set laststatus=2' notes", /notes/, ":echo &columns . 'x' . &lines\r", "60x15"],
  ["seq 500 | less", /^1\n2\n/, "G", /^487\n(\d+\n){13}\(END\)$/],
  ["tmux -f /dev/null", /\[0\]/, "stty size\r", "14 60"],
])("%s comes back usable at another size", async (command, shown, keys, expected) => {
  const id = await host.session();
  const first = await host.shell([id]);
  first.type(`${command}\r`);
  await expect.poll(() => first.emulator.buffer.active.type).toBe("alternate");
  await first.waitFor(shown);
  await first.detach();
  const second = host.onTerminal(["shell", id], { cols: 60, rows: 15 });
  await expect.poll(() => second.emulator.buffer.active.type).toBe("alternate");
  second.type(keys);
  await second.waitFor(expected);
});

test("a brief attach from a narrow window destroys neither a question nor what is above a half-typed command", async () => {
  const id = await host.session();
  const { terminals } = host.client();
  const glance = async (shown: RegExp) => {
    const phone = await terminals.attach(id, { size: { cols: 40, rows: 20 }, onOutput() {} });
    await expect.poll(() => terminals.peek(id)).toMatch(shown);
    await phone.detach();
  };
  const desktop = await host.shell([id], { cols: 120, rows: 30 });
  desktop.type(`PS1='$ '; clear; read -p "$(seq -s, 30) go on? " answer\r`);
  await desktop.waitFor(/^1,2,.*go on\?$/);
  await glance(/^1,2,.*,1\n7,.*,30\n go on\?\n$/);
  await expect.poll(() => terminals.peek(id)).toMatch(/^1,2,.*,30 go on\?\n$/);

  desktop.type(`yes\r`);
  await desktop.waitFor(PROMPT);
  desktop.type(`: ${"x".repeat(100)}`);
  await desktop.waitFor(/x{100}$/);
  await glance(/ go on\? yes\n\$ : x{36}\nx{40}\nx{24}\n$/);
  await expect.poll(() => terminals.peek(id)).toMatch(/^1,2,.*,30 go on\? yes\n\$ : x{100}\n$/);
});

test("the size is that of the last viewer to attach, type or resize, and never a read-only one's", async () => {
  const id = await host.session();
  const large = await host.shell([id], { cols: 200, rows: 50 });
  const small = await host.shell([id], { cols: 80, rows: 24 });
  const watcher = await host.shell([id, "--read-only"], { cols: 120, rows: 60 });
  expect(await host.json("terminals", "list", id)).toMatchObject([{ name: "main", cols: 80, rows: 24, viewers: 3 }]);
  large.type("\x1b[I\x1b[?1;2c");
  watcher.resize(110, 55);
  watcher.type("ignored");
  await watcher.waitFor("read-only");
  expect(await sizeOf(id)).toBe("80x24");

  large.type("\x15");
  await expect.poll(() => sizeOf(id)).toBe("200x50");
  small.resize(70, 20);
  await expect.poll(() => sizeOf(id)).toBe("70x20");
  await small.detach();
  expect(await large.run("stty size")).toBe("50 200");
  await watcher.waitFor("50 200");
  expect(large.text()).not.toContain("ignored");
  await watcher.detach();
});

test("the server refuses input from a read-only viewer, and starts no shell for one", async () => {
  const session = await host.session();
  const api = rawApi(host.url, host.adminToken);
  const frames = [
    { session, frame: { case: "open", value: { readOnly: true } } },
    { frame: { case: "input", value: { data: Buffer.from("x") } } },
  ];
  expect(await api.outcome(TerminalService.method.attach, ...frames)).toBe("not-found");
  const shell = await host.shell([session]);
  expect(await api.outcome(TerminalService.method.attach, ...frames)).toBe("forbidden");
  expect(await shell.run("echo untouched")).toBe("untouched");
});

test("bad sizes are clamped, and resizing while the shell exits harms nothing", async () => {
  const id = await host.session();
  const attachment = await host.client().terminals.attach(id, { size: { cols: 0, rows: 0 }, onOutput() {} });
  expect(await sizeOf(id)).toBe("80x24");
  attachment.resize({ cols: 65_535, rows: 65_535 });
  await expect.poll(() => sizeOf(id)).toBe("1000x500");
  const other = await host.shell([id, "--terminal", "other"]);
  let cols = 10;
  const resizing = setInterval(() => attachment.resize({ cols: 10 + (cols++ % 50), rows: 10 }), 1);
  attachment.write("exit 5\r");
  expect(await attachment.done.finally(() => clearInterval(resizing))).toEqual({ kind: "exited", code: 5 });
  expect(await other.run("stty size")).toBe("30 100");
});

test("--scrollback chooses how much history is restored, and peek prints it without attaching", async () => {
  const id = await host.session();
  expect(await host.run(["terminals", "peek", id])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("No shell is running"),
  });
  await host.ok("terminals", "send", id, "seq 5000", "--enter");
  await expect.poll(() => host.ok("terminals", "peek", id)).toMatch(/^4978\n.*5000\n.*\$$/s);
  expect(await host.ok("terminals", "peek", id, "--scrollback", "10")).toMatch(/^4968\n/);
  for (const [flags, first] of [
    [[], 3978],
    [["--scrollback", "0"], 4978],
    [["--scrollback", "4000"], 978],
  ]) {
    expect((await host.shell([id, ...flags], { cols: 80, rows: 24 })).text()).toMatch(new RegExp(`^${first}\\n`));
  }
});

test("named terminals are separate; closing one ends its whole tree, while exit spares nohup", async () => {
  const id = await host.session();
  const main = await host.shell([id]);
  await main.run("mkdir 'a b'");
  const closed = await host.shell([id, "--terminal", "closed", "--cwd", "a b"]);
  expect(await closed.run("pwd")).toBe("/agent/workspace/a b");
  await closed.run(
    "nohup sleep 601 &>/dev/null & (sleep 602 &); (trap '' HUP TERM; sleep 603) & setsid -w sleep 604 &",
  );
  const exited = await host.shell([id, "--terminal", "exited", "--cwd", "nowhere"]);
  expect(exited.text()).toContain('There is no folder "nowhere", so the shell starts in the workspace.');
  await exited.run("nohup sleep 605 &>/dev/null &");
  const sleepers = () => main.run("cat /proc/[0-9]*/cmdline | tr '\\0' '\\n' | grep -x '60[0-9]' | sort -u | xargs");
  await expect.poll(sleepers).toBe("601 602 603 604 605");

  exited.type("exit\r");
  expect(await exited.exited).toBe(0);
  await host.ok("terminals", "close", id, "--terminal", "closed");
  expect(await closed.exited).toBe(129);
  expect(await sleepers()).toBe("605");
  expect((await host.json("terminals", "list", id)).map(({ name }) => name)).toEqual(["main"]);
});

test("--rm deletes a new session when its shell exits, but not on detach", async () => {
  const kept = await host.shell(["--rm", "--name", "kept"]);
  host.deleteLater("kept");
  await kept.detach();
  const removed = await host.shell(["--rm", "--name", "removed"]);
  removed.type("exit 3\r");
  expect(await removed.exited).toBe(3);
  expect((await host.json("ls")).map(({ name }) => name)).toEqual(["kept"]);
});

test("one viewer or terminal too many is refused with the limit", async () => {
  const id = await host.session();
  const { terminals } = host.client();
  const attach = (terminal: string) => terminals.attach(id, { terminal, onOutput() {} });
  for (let viewer = 0; viewer < 32; viewer++) await attach("main");
  await expect(attach("main")).rejects.toMatchObject({
    reason: "limit",
    message: expect.stringContaining("32 viewers"),
  });
  for (let terminal = 1; terminal < 16; terminal++) await attach(`t${terminal}`);
  await expect(attach("extra")).rejects.toMatchObject({
    reason: "limit",
    message: expect.stringContaining("16 terminals"),
  });
  await terminals.close(id, { terminal: "t1" });
  await attach("extra");
});
