// Real terminals whose shells have ended, before and after they give their memory back.
import { tmpdir } from "node:os";
import { expect, onTestFinished, test, vi } from "vitest";
import { Deferred } from "#lib/base/waiting.js";
import { KIB } from "#proto/limits.js";
import { clampSize } from "./size.js";
import { Terminal } from "./terminal.js";

const size = clampSize({ cols: 400, rows: 10 });
const LINES = 2_000;
const EXIT_MARK = "\x1b]9999;pty-exit;";

/** Prints some 600 KiB, and ends its shell. The clock is then the test's to move. */
function start() {
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"] });
  onTestFinished(() => void vi.useRealTimers());
  const shrunk = new Deferred();
  const terminal = new Terminal({
    name: "main",
    argv: ["sh", "-c", `printf '\\033[32mé\\033[m %0300d\\n' $(seq ${LINES}); kill -KILL $PPID`],
    size,
    cwd: tmpdir(),
    env: { PATH: process.env.PATH, HOME: "/nonexistent" },
    earlierOutput: "",
    listener: { changed() {}, looked() {}, focusChanged() {} },
    heap: { oneAtATime: (work) => work(), trim: shrunk.resolve },
  });
  async function shrink() {
    await terminal.ended.promise;
    vi.advanceTimersByTime(10_000);
    await shrunk.promise;
  }
  return { terminal, shrink };
}

function attach(terminal: Terminal, outputOffset: number) {
  const frames = { output: "", snapshots: 0, exited: new Deferred<number>() };
  const sink = {
    others() {},
    output(data) {
      frames.output += Buffer.from(data);
    },
    snapshot({ first }) {
      if (first) frames.snapshots++;
    },
    exit: frames.exited.resolve,
    resized() {},
    activity() {},
    inputWritten() {},
  };
  const options = { clientId: "one", size, isReadOnly: true, scrollback: 10, isReconnect: true, outputOffset };
  return { attachment: terminal.attach(options, sink), frames };
}

test("a terminal that has ended shows the same afterwards, and replays the end of its output", async () => {
  const { terminal, shrink } = start();
  await terminal.ended.promise;
  const read = async () => [await terminal.peek(10_000), `${await terminal.snapshot(10_000)}`];
  const before = await read();
  await shrink();
  expect(await read()).toEqual(before);
  expect(terminal.log.end - terminal.log.start).toBe(64 * KIB);

  const { attachment, frames } = attach(terminal, terminal.log.end - 1000);
  attachment.start();
  expect(await frames.exited.promise).toBe(137);
  expect(frames.output).toContain(`0${LINES}\r\n${EXIT_MARK}137`);
  expect(frames.snapshots).toBe(0);
});

test.each(["attached", "lost"])("the whole log is kept for a client that is %s", async (state) => {
  const { terminal, shrink } = start();
  await terminal.ended.promise;
  const { attachment } = attach(terminal, 0);
  if (state === "lost") attachment.leave("lost");
  await shrink();
  expect(terminal.log.start).toBe(0);
});

test("a closed terminal keeps its scrollback, and a client that comes back gets a snapshot and the exit code", async () => {
  const { terminal, shrink } = start();
  attach(terminal, 0).attachment.leave("lost");
  terminal.noteClosed();
  await terminal.ended.promise;
  const before = await terminal.peek(10_000);
  await shrink();
  expect(await terminal.peek(10_000)).toBe(before);

  const { attachment, frames } = attach(terminal, 0);
  attachment.start();
  expect(await frames.exited.promise).toBe(137);
  expect(frames.snapshots).toBe(1);
});
