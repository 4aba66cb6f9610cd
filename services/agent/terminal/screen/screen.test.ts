import fc from "fast-check";
import { expect, test } from "vitest";
import { finish } from "#lib/terminal/steps.js";
import { drawingOf } from "#tests/support/arbitraries.js";
import { TestEmulator } from "#tests/support/emulator.js";
import { DEAF_LISTENER } from "#tests/support/output-listener.js";
import { OutputFilter } from "../output/output-filter.js";
import { OutputLog } from "../output/output-log.js";
import { Screen } from "./screen.js";
import { readText } from "./screen-text.js";
import { drawScreens } from "./snapshot.js";

const SIZE = { cols: 12, rows: 5 };

const emulatorAfter = (text: string) => new TestEmulator(SIZE).write(text);
const drawing = drawingOf(60, "\x1b[?3h", "\x1b#8");

test("a snapshot looks like the terminal that it was taken from, and goes on like it", () => {
  fc.assert(
    fc.property(drawing, fc.constantFrom("", "x", "more\r\nlines\n\n\n\n\n"), (before, after) => {
      const snapshot = finish(drawScreens(emulatorAfter(before).terminal, 10_000)).toString();
      expect(emulatorAfter(snapshot + after).appearance()).toEqual(emulatorAfter(before + after).appearance());
    }),
    { seed: 4, numRuns: 1500 },
  );
});

test.each([
  [
    "a pen that is never reset",
    "\x1b[1m",
    (line) => `${line === 5 ? "\x1b[44m" : ""}\x1b[3${line % 7}m${line}\x1b[39m é\r\n`,
  ],
  [
    "a pen that is reset and set again",
    "\x1b[4m",
    (line) => `${line === 9 ? "\x1b[0;31m" : ""}${line} and more\x1b[K\r\n`,
  ],
  [
    "old text under the cursor, and bare line feeds",
    "old\r\ntext\r\nbelow\x1b[H",
    (line) => `${line}${line % 3 ? "\n" : "\r\n"}`,
  ],
  ["a scroll region", "top\x1b[2;4r\x1b[3H", (line) => `${line} scrolling\r\n`],
])("skipping what scrolls out of a flood changes nothing, with %s", async (_name, start, lineOf) => {
  const output = start + Array.from({ length: 60_000 }, (_, line) => lineOf(line)).join("");
  const log = new OutputLog();
  const filter = new OutputFilter(log, DEAF_LISTENER);
  const screen = new Screen(log, SIZE, () => {});
  const bytes = Buffer.from(output);
  for (let at = 0; at < bytes.length; at += 4093)
    screen.noteOutput(log.end, filter.push(bytes.subarray(at, at + 4093)));
  const draw = (emulator) => drawScreens(emulator, 10_000);
  expect(`${await screen.inspect(draw)}`).toBe(`${finish(draw(emulatorAfter(output).terminal))}`);
});

test("a snapshot lets other work run, and shows nothing that came after the call", async () => {
  const output = Array.from({ length: 10_000 }, (_, line) => `\x1b[3${line % 8}m${line} é\r\n`).join("");
  const log = new OutputLog();
  const screen = new Screen(log, SIZE, () => {});
  const print = (text: string) => {
    const from = log.end;
    log.append(Buffer.from(text));
    screen.noteOutput(from, false);
  };
  print(output);
  let hasInterrupted = false;
  const snapshot = await screen.inspect((emulator) => {
    setImmediate(() => {
      hasInterrupted = true;
      print("\x1b[3Jlater\r\n");
      screen.resize({ cols: 4, rows: 2 });
    });
    return drawScreens(emulator, 10_000);
  });
  expect(hasInterrupted).toBe(true);
  expect(`${snapshot}`).toBe(`${finish(drawScreens(emulatorAfter(output).terminal, 10_000))}`);
  expect(await screen.inspect((emulator) => readText(emulator, 0))).toBe("r\n");
});
