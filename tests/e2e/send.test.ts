// `terminals send`: each text arrives whole, once, and as a person would have typed it.
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { INPUT_WINDOW_BYTES } from "#proto/limits.js";
import { useLocalHost } from "../support/local-host.js";
import { Recorder } from "../support/recorder.js";
import { useSession } from "../support/shared-session.js";

const host = useLocalHost();
const session = useSession(() => host);
const LONG = "0123456789".repeat(600);
const pathOf = (name: string) => join(host.workspace(session.id), name);
const contentsOf = (name: string) => () => existsSync(pathOf(name)) && readFileSync(pathOf(name), "utf8");
const useProfile = (script: string) => writeFileSync(pathOf("../.bash_profile"), `${script}\n`);

async function pasteAware() {
  useProfile("");
  const program = await Recorder.start(host, session.id);
  await program.print("\x1b[?2004h");
  return program;
}

test("with bracketed paste on, Return is a read of its own, also for two sends at once", async () => {
  const program = await pasteAware();
  await host.ok("terminals", "send", session.id, "-t", program.terminal, "fix the tests", "--enter");
  await Promise.all([program.send("again\r"), program.send("again\r")]);
  await program.send("Alt+Return\x1b\r");
  await expect
    .poll(() => program.reads())
    .toEqual(["fix the tests", "\r", "again", "\r", "again", "\r", "Alt+Return\x1b\r"]);
});

test("Return waits for a program that is slow to read, and only the last part of long input has one", async () => {
  const program = await pasteAware();
  program.setBusy(true);
  await program.send("slow\r");
  program.setBusy(false);
  await expect.poll(() => program.reads()).toEqual(["slow", "\r"]);

  const text = `${"x".repeat(INPUT_WINDOW_BYTES - 1)}\rend`;
  await program.send(`${text}\r`);
  await program.gets(`slow\r${text}\r`);
  expect(program.reads().at(-2)).toMatch(/\rend$/);
});

test("Return waits while the program is still working through the text", async () => {
  useProfile("");
  const { terminals } = host.client();
  const program = String.raw`printf '\e[?2004hready'; read -rsN 3000; for ((i = 0; i < 150000; i++)); do :; done; for i in $(seq 9); do printf .; read -st .05 && echo early; done; read -s; echo pressed`;
  writeFileSync(pathOf("drawing"), `stty -icanon\n${program}\n`);
  const screen = () => terminals.peek(session.id, { terminal: "drawing" });
  await terminals.send(session.id, "exec bash drawing\r", { terminal: "drawing" });
  await expect.poll(screen).toContain("ready");
  await terminals.send(session.id, `${LONG.slice(3000)}\r`, { terminal: "drawing" });
  await expect.poll(screen).toContain("ready.........pressed");
});

test.each([
  ["no profile", ""],
  ["a slow profile", "printf loading; sleep .5; echo"],
  ["a profile that runs a shell with no line editor", "exec dash"],
])("a new terminal gets its text whole and once, with %s", async (name, profile) => {
  useProfile(profile);
  const { terminals } = host.client();
  const terminal = name.slice(0, 14);
  await Promise.all([
    terminals.send(session.id, `echo ${LONG} > '${terminal}'\r`, { terminal }),
    terminals.send(session.id, "echo $((6 * 7))\r", { terminal: `${terminal}2` }),
  ]);
  await expect.poll(contentsOf(terminal)).toBe(`${LONG}\n`);
  const screen = () => terminals.peek(session.id, { terminal: `${terminal}2` });
  await expect.poll(screen).toMatch(/[$#] echo \$\(\(6 \* 7\)\)\n42\n/);
  expect((await screen()).match(/echo/g)).toHaveLength(1);
});

test("a question in the profile can be answered, and a profile that exits is reported", async () => {
  const { terminals } = host.client();
  useProfile("read -p 'name? ' name; sleep .3");
  await terminals.send(session.id, "Ada\r", { terminal: "asked" });
  await terminals.send(session.id, `echo $name ${LONG} > asked\r`, { terminal: "asked" });
  await expect.poll(contentsOf("asked")).toBe(`Ada ${LONG}\n`);
  useProfile("exit");
  await expect(terminals.send(session.id, "true\r", { terminal: "gone" })).rejects.toThrow("The shell exited");
});

test("a long line reaches a program in canonical mode whole, waits for a busy shell, or is refused", async () => {
  useProfile("");
  const { terminals } = host.client();
  const send = (text: string) => terminals.send(session.id, text, { terminal: "lines" });
  await send(`cat > lines\r${LONG}${LONG}\r`);
  for (const part of [LONG.slice(0, 3000), LONG.slice(3000), "\r\x04"]) await send(part);
  await expect.poll(contentsOf("lines")).toBe(`${LONG}${LONG}\n${LONG}\n`);

  await send("sleep .5\r");
  await send(`echo ${LONG} > later\r`);
  await expect.poll(contentsOf("later")).toBe(`${LONG}\n`);

  await send("sleep 600\r");
  const refused = send(`echo queued\rtouch stump ${LONG}\r`).catch((error) => error);
  await expect.poll(() => terminals.peek(session.id, { terminal: "lines" })).toContain("echo queued");
  // Ctrl+C ends the wait, which would otherwise take ten seconds.
  await send("\x03");
  expect(await refused).toMatchObject({ reason: "limit", message: expect.stringContaining("4095 bytes") });
  await send("echo > done\r");
  await expect.poll(contentsOf("done")).toBe("\n");
  expect(existsSync(pathOf("stump"))).toBe(false);
});
