import xterm from "@xterm/headless";
import fc from "fast-check";
import { expect, test } from "vitest";
import { coreOf } from "../../../proto/terminal/xterm-internals.js";
import { setUpXterm } from "../../../proto/terminal/xterm-setup.js";
import { OutputFilter } from "./output-filter.js";
import { OutputLog } from "./output-log.js";
import { Screen } from "./screen.js";
import { drawScreens } from "./snapshot.js";

const SIZE = { cols: 12, rows: 5 };

function emulatorAfter(text: string) {
  const emulator = new xterm.Terminal({ ...SIZE, scrollback: 10_000, allowProposedApi: true, logLevel: "off" });
  setUpXterm(emulator);
  coreOf(emulator).writeSync(`\0${text}`);
  return emulator;
}

/** What can be seen, read through xterm's public interface. */
function appearance({ buffer }) {
  const cell = buffer.active.getNullCell();
  const rows = (lines) =>
    Array.from({ length: lines.length }, (_, y) =>
      Array.from({ length: SIZE.cols }, (_, x) => {
        lines.getLine(y).getCell(x, cell);
        const look = cell.getChars()
          ? [cell.getFgColor(), cell.isBold(), cell.isDim(), !cell.isUnderline(), cell.isInverse()]
          : [];
        return `${cell.getChars()}/${cell.getWidth() === 0 ? "" : cell.getBgColor()}/${look}`;
      }).join(" "),
    );
  const { type, cursorX, cursorY } = buffer.active;
  return { type, cursorX, cursorY, normal: rows(buffer.normal), active: rows(buffer.active) };
}

const drawing = fc
  .array(
    fc.constantFrom(
      ...[
        "a",
        "word ",
        "elevenchars",
        "\r\n",
        "\n",
        "\r",
        "\t",
        "\x1b[K",
        "\x1b[J",
        "\x1b[A",
        "\x1b[2;4H",
        "\x1b[3C",
        "\x1b[2X",
        "\x1b[L",
        "\x1bM",
      ],
      ...[
        "\x1b[m",
        "\x1b[1m",
        "\x1b[2m",
        "\x1b[4;7m",
        "\x1b[31m",
        "\x1b[44m",
        "\x1b[48;2;1;2;3m",
        "\x1b[2;4r",
        "\x1b[r",
        "\x1b[?1049h",
        "\x1b[?1049l",
      ],
    ),
    { maxLength: 60, size: "max" },
  )
  .map((parts) => parts.join(""));

test("a snapshot looks like the terminal that it was taken from, and goes on like it", () => {
  fc.assert(
    fc.property(drawing, fc.constantFrom("", "x", "more\r\nlines\n\n\n\n\n"), (before, after) => {
      const snapshot = drawScreens(emulatorAfter(before), 10_000);
      expect(appearance(emulatorAfter(snapshot + after))).toEqual(appearance(emulatorAfter(before + after)));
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
  const filter = new OutputFilter(log, () => {});
  const screen = new Screen(log, SIZE, () => {});
  const bytes = Buffer.from(output);
  for (let at = 0; at < bytes.length; at += 4093)
    screen.noteOutput(log.end, filter.push(bytes.subarray(at, at + 4093)));
  const draw = (emulator) => drawScreens(emulator, 10_000);
  expect(await screen.inspect(draw)).toBe(draw(emulatorAfter(output)));
});
