import fc from "fast-check";
import { expect, test } from "vitest";
import { smallSize } from "#tests/support/arbitraries.js";
import { TestEmulator } from "#tests/support/emulator.js";
import { coreOf } from "./xterm-internals.js";
import { rememberLayout } from "./xterm-resize.js";

const QUESTION = "1,2,3,4,5,6,7,8,9 go on? ";
const emulator = (cols: number, rows: number, scrollback?: number) => new TestEmulator({ cols, rows }, scrollback);

test("the cursor's line wraps and joins again, and the cursor stays after its text", () => {
  const screen = emulator(30, 4).write(`above\r\n${QUESTION}`).resize(10, 4).write("y");
  expect(screen.rows()).toEqual(["above", "1,2,3,4,5,", "6,7,8,9 go", " on? y"]);
  expect(screen.resize(30, 4).write("es").rows()).toEqual(["above", `${QUESTION}yes`]);
});

test("whatever sizes come in between, lines of text and the cursor return as they were", () => {
  const piece = fc.constantFrom("a", "word", "eleven.long", "日本", "e\u0301", "😀", "x\ty", "\r\n", "\x1b[31m");
  const text = fc.array(piece, { maxLength: 40, size: "max" }).map((pieces) => pieces.join(""));
  const isInVim = fc.boolean();
  fc.assert(
    fc.property(text, fc.array(smallSize, { maxLength: 4 }), isInVim, (printed, sizes, isHidden) => {
      // Leaving the alternate screen ends a wait to wrap, so the text ends well inside a row.
      const [glanced, untouched] = [0, 1].map(() => emulator(24, 6).write(`${printed}\r\n$ `));
      glanced.write(isHidden ? "\x1b[?1049h" : "");
      for (const { cols, rows } of sizes) glanced.resize(cols, rows);
      glanced.resize(24, 6).write(isHidden ? "\x1b[?1049l" : "");
      expect(glanced.write("next").rows()).toEqual(untouched.write("next").rows());
    }),
    { seed: 11, numRuns: 250 },
  );
});

test("text below the cursor survives fewer rows and fewer columns", () => {
  const menu = emulator(12, 5).write("pick:\r\nfirst choice\r\nsecond\r\nthird\x1b[H");
  expect(menu.resize(6, 2).resize(12, 5).rows()).toEqual(["pick:", "first choice", "second", "third"]);
});

test("a full scrollback loses only its oldest rows", () => {
  const lines = Array.from({ length: 40 }, (_, line) => `${line}`.padEnd(20, "."));
  const screen = emulator(20, 4, 10).write(`${lines.join("\r\n")}\r\n$ `);
  const wrapped = lines.flatMap((line) => line.match(/.{1,6}/g));
  expect(screen.resize(6, 4).rows()).toEqual([...wrapped.slice(-13), "$"]);
});

test("a cleared screen stays clear, and a cursor that waits to wrap goes on waiting", () => {
  const screen = emulator(5, 3).write("1\r\n2\r\n3\r\n4\r\n\x1b[H\x1b[2Jfull.").resize(5, 6).write("x");
  expect(screen.rows().slice(screen.terminal.buffer.active.baseY)).toEqual(["full.", "x"]);
});

test("a line editor's redraw neither repeats its prompt nor erases earlier output", () => {
  const redraw = (oldRows: number) => `\r\x1b[K${"\x1b[A\x1b[K".repeat(oldRows - 1)}${QUESTION}`;
  const screen = emulator(30, 6).write(`one\r\ntwo\r\n\x1b[?2004h${QUESTION}`);
  expect(screen.resize(10, 6).write(redraw(1)).rows()).toEqual(["one", "two", "1,2,3,4,5,", "6,7,8,9 go", " on?"]);
  expect(screen.resize(15, 6).resize(30, 6).write(redraw(3)).rows()).toEqual(["one", "two", QUESTION.trimEnd()]);
});

test("the alternate screen is cut to size, and gets no scrollback", () => {
  const screen = emulator(20, 6).resize(20, 3).write("\x1b[?1049h1\r\n2\r\n3\r\n0123日GHOST").resize(5, 3);
  expect(screen.rows()).toEqual(["2", "3", "0123"]);
  expect(screen.resize(20, 3).rows()).toEqual(["2", "3", "0123"]);
});

test("a hyperlink lasts as long as its row, wherever a resize moves that", () => {
  const screen = emulator(30, 3, 5)
    .write(`${QUESTION}\r\n\x1b]8;;http://example.com/\x07link\x1b]8;;\x07`)
    .resize(10, 3);
  const link = () => coreOf(screen.terminal)._oscLinkService.getLinkData(1)?.uri;
  expect(screen.write("\r\n".repeat(7)).rows()).toEqual(["link"]);
  expect(link()).toBe("http://example.com/");
  screen.write("\r\n");
  expect(link()).toBeUndefined();
});

test("resizes can be undone exactly, with what they cut off and the scroll region", () => {
  const [resized, untouched] = [0, 1].map(() => emulator(30, 4).write(`\x1b[?1049h${QUESTION}\x1b[2;3r\x1b[3;20H`));
  const undo = rememberLayout(coreOf(resized.terminal));
  resized.resize(5, 2).resize(40, 9);
  undo();
  expect(resized.write("x\n\ny").appearance()).toEqual(untouched.write("x\n\ny").appearance());
});
