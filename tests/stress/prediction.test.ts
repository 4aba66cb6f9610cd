// Predicted echo in more programs, and through slow, broken and flooded links.
import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { expectPasswordHidden } from "../suites/prediction.js";
import { useLocalHost } from "../support/local-host.js";
import { useSession } from "../support/shared-session.js";
import { Typist } from "../support/typist.js";

const LEFT = "\x1b[D";
const RIGHT = "\x1b[C";
const BACKSPACE = "\x7f";
const VIM = "vim -u NONE -N -i NONE -n -c 'set backspace=start ttimeout ttimeoutlen=10'";

const host = useLocalHost();
const session = useSession(() => host);

test.each([
  ["zsh", "PS1='zsh> ' zsh -f\r", /^zsh> \|$/],
  ["fish", "fish -NC 'function fish_prompt; echo -n \"fish> \"; end'\r", /^fish> \|$/],
  ["vim's insert mode", `${VIM} -c startinsert -c 'set number'\r`, /^ +1 \|$/],
])("keys, Backspace and arrows show at once in %s", async (_name, command, ready) => {
  const typist = await Typist.attach(host, session.id);
  typist.type(command);
  await typist.waitForRow(ready);
  await typist.earnTrust();
  expect(typist.type(..."qq 日本x", BACKSPACE, LEFT, LEFT, "a", RIGHT)).toMatch(/ qq a日\|本$/);
  await typist.waitForRow(/ qq a日\|本$/);
});

test("no key shows in vim's normal mode", async () => {
  const typist = await Typist.attach(host, session.id);
  typist.type(`${VIM} -c 'normal illllllll' -c 'startinsert!'\r`);
  await typist.waitForRow("llllllll|");
  await typist.earnTrust();
  typist.type("\x1b");
  await typist.waitForRow("lllllll|l");
  for (const key of "0llrblvllhhxp") {
    const before = typist.own.row;
    expect(typist.type(key), `after ${key}`).toBe(before);
    await sleep(100);
  }
});

test("no guess shows a password at ssh", async () => {
  const workspace = host.workspace(session.id);
  execFileSync("ssh-keygen", ["-q", "-t", "ed25519", "-N", "", "-f", join(workspace, "host-key")]);
  const server = "/usr/sbin/sshd -i -f /dev/null -h $PWD/host-key";
  const options = `-F /dev/null -o "ProxyCommand ${server}" -o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null`;
  const typist = await Typist.attach(host, session.id);
  await typist.earnTrust();
  const proceed = () => writeFileSync(join(workspace, typist.terminal), "");
  await expectPasswordHidden(typist, `ssh ${options} nobody@here`, "password: ", proceed);
});

test.each([
  ["tmux", "tmux -f /dev/null -S tmux.socket new 'bash --norc' \\; set status off"],
  ["script", "script -qc 'bash --norc' /dev/null"],
])("no guess shows a password behind %s, whose terminal the agent cannot see", async (_name, relay) => {
  const typist = await Typist.attach(host, session.id);
  await typist.earnTrust();
  typist.type(`${relay}\r`);
  await typist.waitForRow(/^bash-.*\|$/);
  typist.type("printf 'Connecting... '; ");
  const proceed = () => session.sh(`touch ${typist.terminal}`);
  await expectPasswordHidden(typist, "read -sp 'Secret: '", "Secret: ", proceed);
  typist.type("\rexit\r");
  await typist.waitForRow(/workspace[$#] \|$/);
});

test("the process that reads the mode holds no other terminal open", async () => {
  await Typist.attach(host, session.id, { predict: "never" });
  await (await Typist.attach(host, session.id)).earnTrust();
  const links = await session.sh("readlink /proc/$(pgrep -nf '^netclode-tty-mode')/fd/*");
  expect(links.split("\n").filter((link) => link.includes("/dev/pt"))).toEqual([expect.stringMatching(/pts\/\d+$/)]);
});

test("auto predicts on a slow link, and stops when it has become fast", async () => {
  const { proxy, user } = await host.behindProxy();
  proxy.delayMs = 50;
  const typist = await Typist.attach(user, session.id, { predict: "auto" }, host);
  await typist.earnTrust();
  proxy.delayMs = 0;
  await expect.poll(() => typist.isPredicting()).toBe(false);
  await expect.poll(() => session.sh("ps -e -o args=")).not.toContain("netclode-tty-mode");
});

test("a flood turns prediction off until it is over", async () => {
  const typist = await Typist.attach(host, session.id);
  await typist.earnTrust();
  expect(await session.sh("ps -e -o args=")).toContain("netclode-tty-mode");
  typist.type(`until [[ -e calm ]]; do printf '%0200000d\\n' 0; sleep 0.1; done`, "\r");
  await expect.poll(() => session.sh("ps -e -o args=")).not.toContain("netclode-tty-mode");
  await session.sh("touch calm");
  await typist.waitForRow(/[$#] \|$/);
  await typist.earnTrust();
});

test("while the link is down, guesses stay and are underlined", async () => {
  const { proxy, user } = await host.behindProxy();
  const lost = [];
  const typist = await Typist.attach(user, session.id, { onDisconnect: (error) => lost.push(error) }, host);
  const isUnderlined = () => {
    const { active } = typist.own.emulator.terminal.buffer;
    return Boolean(
      active
        .getLine(active.baseY + active.cursorY)
        .getCell(active.cursorX - 1)
        .isUnderline(),
    );
  };
  await typist.earnTrust();
  proxy.down();
  await expect.poll(() => lost.length).toBeGreaterThan(0);
  typist.type(..."echo");
  await expect.poll(() => lost.length).toBeGreaterThan(3);
  expect([typist.own.row, isUnderlined()]).toEqual([expect.stringMatching(/ echo\|$/), true]);
  proxy.mend();
  await typist.waitForRow(/ echo\|$/);
  await expect.poll(isUnderlined).toBe(false);

  await typist.earnTrust();
  proxy.down();
  expect(typist.type("s")).toMatch(/ echos\|$/);
  await typist.attachment.detach();
  expect(typist.own.row).toMatch(/ echo\|$/);
});

test("the CLI's message about a lost connection makes room for the guesses", async () => {
  const { proxy, user } = await host.behindProxy();
  const shell = await user.shell([session.id, "--terminal", "narrow", "--predict", "always"], { cols: 60 });
  await shell.run("PS1='$ '");
  // An epoch is proved once the agent has reported on one of these keys.
  for (const key of "echo some") {
    shell.type(key);
    await sleep(100);
  }
  await shell.waitFor(/^\$ echo some$/m);
  proxy.down();
  await shell.waitFor("Ctrl+] detaches.");
  shell.type(" more words");
  await shell.waitFor(/^\$ echo some more words +netclode: connection lost,$/m);
  proxy.mend();
  await shell.waitFor(/^\$ echo some more words$/m);
});
