// An emulator with a packed scrollback, beside one that keeps its rows as xterm.js does.
import fc from "fast-check";
import { expect, test } from "vitest";
import { finish } from "#lib/terminal/steps.js";
import { coreOf } from "#lib/terminal/xterm-internals.js";
import { drawingOf, smallSize } from "#tests/support/arbitraries.js";
import { TestEmulator } from "#tests/support/emulator.js";
import { drawEarlierOutput } from "../../saved/earlier-output.js";
import { readText } from "../screen-text.js";
import { drawScreens } from "../snapshot.js";
import { PackedScrollback } from "./packed-scrollback.js";

const link = (id: string) => `\x1b]8;${id};http://example.com/\x07`;

/** Everything that the agent reads from an emulator, and each cell's own numbers. */
function contents({ terminal }: TestEmulator) {
  const { lines, ybase } = coreOf(terminal).buffers.normal;
  return {
    ybase,
    cells: Array.from({ length: lines.length }, (_, y) => `${lines.get(y).isWrapped} ${lines.get(y)._data}`),
    snapshot: finish(drawScreens(terminal, 10_000)).toString(),
    text: finish(readText(terminal, 10_000)),
    earlierOutput: finish(drawEarlierOutput(terminal, new Date(0))),
  };
}

/** Each step is output or a new size. */
function expectSameAfter(steps, size, scrollbackLines: number) {
  const [plain, packed] = [0, 1].map(() => new TestEmulator(size, scrollbackLines));
  const scrollback = new PackedScrollback(coreOf(packed.terminal));
  for (const step of steps) {
    if (typeof step === "string") {
      plain.write(step);
      packed.write(step);
    } else {
      plain.resize(step.cols, step.rows);
      finish(scrollback.resize(step.cols, step.rows));
    }
  }
  expect(contents(packed)).toEqual(contents(plain));
}

test("any output and any resizes leave the same rows", () => {
  const characters = ["日本", "e\u0301", "😀", "é", "a line that is long enough to wrap", "\n\n\n", "\r\n\r\n"];
  const pens = [link(""), link("id=1"), "\x1b]8;;\x07", "\x1b[4:3m", "\x1b[58;5;9m", "\x1b[59m", "\x1b[9m"];
  const others = ["\x1b[?2004h", "\x1b[1;2r", "\x1b[M", "\x1b[T", "\x1b[2@"];
  const step = fc.oneof(
    { arbitrary: drawingOf(30, ...characters, ...pens, ...others), weight: 10 },
    { arbitrary: smallSize, weight: 5 },
    { arbitrary: fc.constantFrom("\x1b[3J", "\x1bc"), weight: 2 },
  );
  const steps = fc.array(step, { maxLength: 14, size: "max" });
  fc.assert(fc.property(steps, smallSize, fc.constantFrom(1, 7, 1000), expectSameAfter), { seed: 5, numRuns: 300 });
});

test("rows stay the same over many blocks, also when a row outgrows one", () => {
  const lineOf = (line: number) =>
    [..."0123456789"].map((digit) => `\x1b[38;5;${line % 256};4${line % 8}m${digit}\x1b[m ${line}`);
  const lines = (count: number) => Array.from({ length: count }, (_, line) => `${lineOf(line).join("")}\r\n`).join("");
  const huge = `e${"\u0301".repeat(40_000)}\r\n`;
  const steps = [lines(1200), huge, lines(300), { cols: 33, rows: 4 }, lines(20), { cols: 70, rows: 400 }];
  expectSameAfter([...steps, lines(300)], { cols: 60, rows: 5 }, 1000);
});
