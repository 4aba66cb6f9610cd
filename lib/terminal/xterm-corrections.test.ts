import { expect, test } from "vitest";
import { TestEmulator } from "#tests/support/emulator.js";

const after = (output: string) => new TestEmulator({ cols: 6, rows: 4 }).write(output.replaceAll("\n", "\r\n"));

test.each([
  ["scrolling up fills the scrollback", "1\n2\n3\x1b[2Sx", ["1", "2", "3", "", " x"]],
  ["scrolling up within a lower region does not", "1\n2\n3\x1b[2;4r\x1b[S", ["1", "3"]],
  ["a scroll region outlasts the alternate screen", "\x1b[?1049h\x1b[2;3r\x1b[?1049l1\n2\n3\n4", ["1", "3", "4"]],
  ["and applies on it", "\x1b[2;3r\x1b[?1049h1\n2\n3\n4", ["1", "3", "4"]],
  ["so do tab stops", "\x1b[3g\x1b[3G\x1bH\r\x1b[?1049h\tx", ["  x"]],
  ["a saved cursor does not scroll", "\nx\x1b7\n\n\n\n\x1b8y", ["", "x", "", " y"]],
  ["moves in origin mode keep their row", "\x1b[2;4r\x1b[?6ha\x1b[Cb\x1b[5Gc\x1b[Bd", ["", "a b c", "     d"]],
  ["erasing up to the last cell", "1\n2\x1b[4;6H\x1b[1Jx", ["", "", "", "     x"]],
])("%s", (_name, output, rows) => {
  expect(after(output).rows()).toEqual(rows);
});

test.each(["h", "l"])("CSI ? 3 %s moves the screen's text into the scrollback", (final) => {
  const screen = after(`1\n2\x1b[?3${final}x`);
  expect(screen.rows()).toEqual(["1", "2", "x"]);
  expect(screen.terminal.buffer.active.baseY).toBe(2);
});

test.each(["38:2:200:40:90;48:2:1:2:3;1", "38:2::200:40:90;48:2:0:1:2:3;1"])("the colours of SGR %s", (pen) => {
  expect(after(`\x1b[${pen}mX`).appearance()).toEqual(after("\x1b[38;2;200;40;90;48;2;1;2;3;1mX").appearance());
});

test("the alignment pattern is plain, and leaves the pen as it was", () => {
  expect(after("\x1b[44m\x1b#8x").appearance()).toEqual(after("\x1b#8\x1b[44mx").appearance());
});
