import fc from "fast-check";
import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { ACTIVITY_STATES } from "#lib/activity/activity.js";
import { statusReport } from "#tests/support/puppet.js";
import { OutputFilter } from "../output/output-filter.js";
import { OutputLog } from "../output/output-log.js";
import { Attention } from "./attention.js";
import { StatusTracker } from "./status-tracker.js";

beforeEach(() => vi.useFakeTimers());
afterEach(() => vi.useRealTimers());

const title = (text: string) => `\x1b]0;${text}\x07`;
const prompt = (code: number) => `\x1b]9999;prompt;${code}\x07`;
const raw = (body: string) => `\x1b]7501;${body}\x07`;
const base64 = (text: string | Buffer) => Buffer.from(text).toString("base64");

/** A tracker behind the real scanner. No process has the group of its foreground program. */
function terminal({ isInteractiveShell = false } = {}) {
  const filter = new OutputFilter(new OutputLog(64 * 1024), {
    query() {},
    modeSet() {},
    sequence: (text) => tracker.observe(text),
    bell: () => tracker.noteBell(),
    prompt: (code) => tracker.notePromptMark(code),
  });
  const program = { group: 2 ** 30, name: "make", isInteractiveShell };
  const tracker = new StatusTracker({ modes: filter.modes, foreground: () => program }, () => {});
  const print = (output: string | Uint8Array) => {
    filter.push(Buffer.from(output));
    tracker.noteOutput();
    return tracker.status;
  };
  return { tracker, print, program };
}

test.for([
  ["an unknown key", raw("state=done:colour=red:x"), { state: "done" }],
  ["base64 without padding", raw("state=done:msg=aGk"), { message: "hi" }],
  ["a title in place of a message", raw(`state=error:title=${base64("Büild")}`), { message: "Büild" }],
  ["a message of the full size", statusReport("done", { msg: "x".repeat(2048) }), { state: "done" }],
  [
    "a child that is more urgent",
    raw("state=working:app=codex") + raw("state=blocked:id=a/b"),
    { state: "blocked", app: "codex" },
  ],
  [
    "a cleared subtree",
    raw("state=idle:id=ab") + raw("state=blocked:id=a/b") + raw("state=clear:id=a"),
    { state: "idle" },
  ],
  [
    "a record that is replaced whole",
    statusReport("blocked", { kind: "auth", msg: "x" }) + raw("state=blocked"),
    { kind: "", message: "" },
  ],
  [
    "a result before a prompt",
    statusReport("done", { msg: "ok" }) + raw("state=working:id=a") + prompt(0),
    { state: "done", message: "ok" },
  ],
  [
    "a title and a bell beneath a report",
    `${raw("state=working")}${title("✋  Action Required")}\x07`,
    { state: "working" },
  ],
  ["Gemini at its start", title("◇  Ready (api)"), { state: "idle", app: "gemini" }],
  ["Gemini at work", title("✦  Working… (api)   "), { state: "working", message: "Working… (api)" }],
  ["Gemini asking", `${title("✋  Action Required (api)")}\x07`, { state: "blocked", kind: "permission" }],
  ["Gemini after a turn", title("✦  Working…") + title("◇  Ready") + title("◇  Ready"), { state: "done" }],
  [
    "Claude Code without reports",
    title("◐ Fix it") + title("◑ Fix it") + title("✳ Fix it"),
    { state: "done", message: "Fix it" },
  ],
  ["a spinner that stops", title("⠋ api") + title("api"), { state: "done" }],
  ["a bell", "ding\x07", { state: "done", message: "" }],
  ["iTerm2's notification", "\x1b]9;Done; really\x07\x07", { state: "done", message: "Done; really" }],
  ["rxvt's notification", "\x1b]777;notify;Build;é; ok\x1b\\", { message: "Build: é; ok" }],
  [
    "kitty's notification",
    `\x1b]99;i=1:d=0;Build\x1b\\\x1b]99;i=1:p=body:e=1;${base64("é")}\x1b\\`,
    { message: "Build: é" },
  ],
])("it reads %s", ([, output, expected]) => {
  expect(terminal().print(output)).toMatchObject(expected);
});

test.for([
  ["an unknown state", raw("state=asleep")],
  ["no state", raw("app=codex")],
  ["bad base64", raw("state=done:msg=a")],
  ["base64 that is not UTF-8", raw(`state=done:msg=${base64(Buffer.from([0xff]))}`)],
  ["a control character in the message", statusReport("done", { msg: "a\x1b[2J" })],
  ["a control character in the report", raw("state=done:app=a\tb")],
  ["a long message", statusReport("done", { msg: "x".repeat(2049) })],
  ["a long title", raw(`state=done:title=${base64("x".repeat(193))}`)],
  ["a long name", raw(`state=done:app=${"x".repeat(33)}`)],
  ["a long sequence", raw(`state=done:pad=${"x".repeat(4096)}`)],
  ["a report that is cut short", "\x1b]7501;state=done\x1b[m"],
  ["being blocked before a prompt", raw("state=blocked") + prompt(0)],
  ["a result before a full reset", `${raw("state=done")}\x1bc`],
  ["an ordinary title", title("vim: Action Required.txt")],
  ["progress", "\x1b]9;4;1;50\x07"],
  ["kitty's probe", "\x1b]99;i=1:p=?;\x1b\\"],
])("nothing comes of %s", ([, output]) => {
  expect(terminal().print(output)).toBeUndefined();
});

test("a result that has been seen stays so when its program is suspended and continued", () => {
  const { tracker, print } = terminal();
  const done = raw("state=done:app=codex");
  print(done);
  tracker.markResultsSeen();
  expect(print(raw("state=clear") + done)).toMatchObject({ state: "idle" });
  expect(print(raw("state=clear") + done)).toMatchObject({ state: "idle" });
  expect(print(raw("state=clear") + raw("state=working:app=codex") + done)).toMatchObject({ state: "done" });
});

test("the title of a program that was left behind the shell's prompt is no status", () => {
  const { print } = terminal({ isInteractiveShell: true });
  expect(print(`${prompt(137)}\x1b[?2004h${title("⠋ api")}`)).toBeUndefined();
  expect(print(`\x1b[?2004l${title("⠙ api")}`)).toMatchObject({ state: "working" });
});

test("past 64 records, the least urgent goes", () => {
  const { tracker, print } = terminal();
  print(raw("state=blocked"));
  for (let id = 0; id < 1000; id++) print(raw(`state=working:id=${id}`));
  expect(tracker.status.state).toBe("blocked");
  expect(tracker.reports.replay().match(/7501/g)).toHaveLength(64);
});

test("whatever reports hold, and however they are split, the status is the same and well formed", () => {
  const word = fc.constantFrom(
    "state=",
    ":state=",
    ...ACTIVITY_STATES,
    "clear",
    ":id=",
    "a",
    "/",
    ":msg=",
    "aGk=",
    "Gw==",
    "\n",
  );
  const output = fc.array(fc.array(word).map((words) => raw(words.join("")))).map((reports) => reports.join(""));
  fc.assert(
    fc.property(output, (text) => {
      const status = terminal().print(text);
      const split = terminal();
      for (const character of text) split.print(character);
      expect(split.tracker.status).toEqual(status);
      expect(status?.message ?? "").not.toMatch(/\p{Cc}/u);
    }),
    { seed: 7, numRuns: 300 },
  );
});

test("a bell that answers a key is no news, but one after Return is", () => {
  const { tracker, print } = terminal();
  tracker.noteInput(Buffer.from("\t"), "viewer");
  expect(print("\x07")).toBeUndefined();
  tracker.noteInput(Buffer.from("\r"), "viewer");
  expect(print("\x07")).toMatchObject({ state: "done" });
});

test("a command counts after ten seconds, unless a viewer's key has just ended it", () => {
  const { tracker, print } = terminal();
  const run = (ms: number) => {
    tracker.markResultsSeen();
    tracker.noteInput(Buffer.from("make\r"), "viewer");
    vi.advanceTimersByTime(ms);
  };
  run(9_000);
  expect(print(prompt(1))).toBeUndefined();
  run(62_000);
  expect(tracker.status).toMatchObject({ state: "working", app: "make" });
  expect(print(`\x07${prompt(0)}`)).toMatchObject({
    state: "done",
    message: "The command succeeded after 1m2s (make)",
  });
  run(62_000);
  tracker.noteInput(Buffer.from("q"), "viewer");
  expect(print(prompt(0))).toBeUndefined();
});

test("a state goes when its program's group has, even if no prompt follows", () => {
  const { tracker, print } = terminal();
  print(raw("state=blocked"));
  vi.advanceTimersByTime(1_000);
  expect(print("Killed\n")).toMatchObject({ state: "blocked" });
  vi.advanceTimersByTime(1_000);
  expect(tracker.status).toBeUndefined();
});

test("a state goes even if its program ends in silence, and then no timer is left", () => {
  const { tracker, print } = terminal();
  print(raw("state=working"));
  vi.advanceTimersByTime(6_000);
  expect([tracker.status, vi.getTimerCount()]).toEqual([undefined, 0]);
});

test("a shell that shows no sign of its prompt gives a result without a code, and is never at work itself", () => {
  const { tracker, print, program } = terminal();
  tracker.noteInput(Buffer.from("make\r"), "send");
  vi.advanceTimersByTime(20_000);
  program.isInteractiveShell = true;
  print("$ ");
  vi.advanceTimersByTime(1_000);
  expect(tracker.status).toMatchObject({ state: "done", message: expect.stringContaining("unknown exit code") });
  tracker.markResultsSeen();
  print("\x1b[?2004h\x1b[?2004l");
  vi.advanceTimersByTime(60_000);
  expect(tracker.status).toBeUndefined();
  // This is the end of a command of the shell's own, such as `wait`.
  expect(print(prompt(1))).toMatchObject({ state: "error" });
});

test("a result from before a pause outlasts a program that only starts, and a resume command counts if it fails", () => {
  const { tracker, print } = terminal();
  tracker.keepResult({ state: "done", kind: "", message: "Built", app: "" });
  tracker.noteFirstCommand({ name: "on-resume", isAwaited: false });
  expect(print(raw("state=idle") + prompt(0))).toMatchObject({ message: "Built" });
  tracker.markResultsSeen();
  tracker.noteFirstCommand({ name: "on-resume", isAwaited: false });
  expect(print(prompt(127))).toMatchObject({ state: "error", app: "on-resume" });
});

test("a notice waits while a viewer has the focus, for two minutes at most, and is the same for one episode", () => {
  let hasFocus = true;
  const attention = new Attention(
    "main",
    () => hasFocus,
    () => {},
  );
  const blocked = { state: "blocked", kind: "", message: "May I?", app: "" };
  const setFocus = (value: boolean) => {
    hasFocus = value;
    attention.update();
    return attention.activity.noticeId;
  };
  attention.setStatus(blocked);
  expect(attention.activity.noticeId).toBe("");
  const id = setFocus(false);
  expect([id.length, setFocus(true), setFocus(false), setFocus(true)]).toEqual([12, "", id, ""]);
  vi.advanceTimersByTime(120_000);
  attention.setStatus({ ...blocked });
  expect(attention.activity).toMatchObject({ noticeId: id, since: Date.now() - 120_000 });

  attention.setStatus({ ...blocked, message: "And this?" });
  expect([id, ""]).not.toContain(setFocus(false));
  attention.setStatus({ ...blocked, state: "working" });
  expect(attention.activity.noticeId).toBe("");
});
