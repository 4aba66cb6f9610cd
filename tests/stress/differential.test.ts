// Runs each program in tmux directly, and in tmux through netclode with a detach and a reattach. Both must leave tmux
// in the same state.
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { useLocalHost } from "../support/local-host.js";
import { Tmux } from "../support/tmux.js";
import { NETCLODE } from "../support/user.js";

const host = useLocalHost();

const TEXT = Array.from({ length: 300 }, (_, line) => `${line} 日本語 é 😀 ${"word ".repeat(line % 23)}\n`).join("");
const VIM = `vim -u NONE -N -i NONE -n -c 'set ttimeout ttimeoutlen=10 number mouse=a ttymouse=sgr hlsearch laststatus=2 background=dark t_RV= t_u7= t_RB= t_RF=' text`;

/** Each script ends by waiting for a line. One that prints no READY gets a common ending. */
const SCRIPTS = {
  "colours and attributes": String.raw`printf '\e[1mbold\e[2m dim\e[22;1m bold\e[0;3;4m both\e[0;4:3;58;5;9m curly\e[0;5;7;9m more\e[0;53m over\e[m\n'
    for i in 31 42 93 104 '38;5;3' '48;5;200' '38;2;1;2;3' '48;2;250;128;0'; do printf '\e[%sm%s\e[m ' $i $i; done
    printf '\n\e[44mblue to the end\e[K\e[m\n\e[1;35m'`,
  "wide characters, emoji and wrapped lines": String.raw`for i in $(seq 74 81); do printf "%$i"'s日本😀🥲e\u0301x\n' $i; done; printf '\ttab\t日\n'`,
  "a cursor waiting to wrap": "seq 40; printf '%074dREADY!' 0; read; echo after; echo DONE; read",
  "mouse modes, a hidden cursor and a scroll region": String.raw`seq 30; printf '\e[?1002h\e[?1006h\e[?25l\e[?1h\e=\e[5;15r\e[10;3H'`,
  "origin mode, insert mode and no wrapping": String.raw`seq 30; printf '\e[4;20r\e[?6h\e[4h\e[?7l\e[3;2H'`,
  "line drawing, tab stops and a saved cursor": String.raw`printf '\e[3g\e[6G\eH\e[31G\eH\r\tone\ttwo\n\e[32m\e[7;9H\e7\e[m\e[12;1HREADY\e(0lqk'
    read -s; printf 'mqj\e(B\ta\tb\e8saved DONE'; read`,
  "the alternate screen over a coloured main one": String.raw`seq 50; printf '\e[41mmain\e[?1049h\e[m\e[2J\e[3;5H\e[42mREADY'
    read -s; printf '\e[?1049l back DONE'; read`,
  "colours with colons, a region set on the other screen, and a saved cursor that is scrolled past": String.raw`printf '\n\e7'; seq 30
    printf '\e8\e[38:2:200:40:90mX\e[m\e[?1049h\e[1;10r\e[?1049l'; seq 4`,
  "the alignment pattern": String.raw`printf '\e[44m\e#8\e[m'`,
  "a sequence that is half written": String.raw`printf 'READY \e[3'; read -s; printf '1mRED DONE'; read`,
  "a character that is half written": String.raw`printf 'READY A\342\200'; read -s; printf '\224B DONE'; read`,
};

async function compare(script: string, { ready = "READY", before = "", after = "\r", done = "DONE" } = {}) {
  const id = await host.session();
  const folder = mkdtempSync(join(tmpdir(), "ncl-direct-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  for (const place of [folder, host.workspace(id)]) {
    writeFileSync(join(place, "text"), TEXT);
    writeFileSync(join(place, "script"), `${String.raw`printf '\e]2;a title\a\e[H\e[2J\e[3J'`}\n${script}\n`);
  }
  const env = { ...host.env, LANG: "C.UTF-8", LC_ALL: undefined };
  const bare = ["env", "-i", `PATH=${process.env.PATH}`, `HOME=${folder}`, "TERM=xterm-256color", "LANG=C.UTF-8"];
  const direct = await Tmux.start(["-c", folder, ...bare, "bash", "script"], env);
  const first = await Tmux.start([...NETCLODE, "shell", id], env);
  await first.waitFor(/\$$/);
  await first.type("exec bash script\r");
  const expectSame = (remote) =>
    vi.waitFor(async () => expect(await remote.picture()).toEqual(await direct.picture()), { timeout: 15_000 });

  for (const tmux of [direct, first]) {
    await tmux.waitFor(ready);
    if (before) await tmux.type(before);
  }
  await expectSame(first);
  await first.type("\x1d");
  await expect.poll(() => first.run("display", "-p", "#{pane_dead}")).toMatch("1");

  const second = await Tmux.start([...NETCLODE, "shell", id], env);
  await expectSame(second);
  for (const tmux of [direct, second]) {
    await tmux.type(after);
    await tmux.waitFor(done);
  }
  await expectSame(second);
  return { direct, second };
}

test.each(Object.entries(SCRIPTS))("%s", (_name, script) =>
  compare(script.includes("READY") ? script : `${script}; printf READY; read -s; seq 20; printf DONE; read`),
);

test("scrollback, with its colours, wrapped lines, and what was scrolled or cleared into it", async () => {
  const { direct, second } =
    await compare(String.raw`grep --color=always word text; printf '\e[8S'; seq 9; printf '\e[?3h'
    printf READY; read -s; printf DONE; read`);
  const history = (tmux) => tmux.text("-e", "-J", "-S", "-");
  expect(await history(second)).toBe(await history(direct));
});

test("vim", () =>
  compare(`seq 5; ${VIM}; echo DONE; read`, {
    ready: "日本語",
    before: "120G/word\r:vsplit\rAtyping",
    after: " more\x1b:q\r:echo 'DO' . 'NE'\r",
  }));

test("the screen that vim leaves behind", () =>
  compare(`seq 5; ${VIM}; echo DONE; read`, { ready: "日本語", after: ":q\r" }));

test("less", () =>
  compare("less -N text; read", { ready: "日本語", before: "  /word word\r", after: "G", done: "END" }));
