import { expect, test } from "vitest";
import { readKeys } from "./keys.js";

const read = (input: string) => readKeys(Buffer.from(input)).map((key) => key.text ?? key.kind);

test.each([
  ["a é日", ["a", " ", "é", "日"]],
  ["\x7f\x1b[D\x1b[C\x1bOD\x1bOC", ["backspace", "left", "right", "left", "right"]],
  ["\x1b[97u\x1b[97:65;2u\x1b[97;65;65u\x1b[97;129:2u\x1b[127u\x1b[1;1:2D", ["a", "A", "A", "a", "backspace", "left"]],
  ["\x1b[27;2;65~\x1b[27;2;32~", ["A", " "]],
])("%j is read as edits", (input, keys) => {
  expect(read(input)).toEqual(keys);
});

test.each([
  ...["\r", "\n", "\t", "\x03", "\b", "\x1b", "\x1bb", "\x1b[A", "\x1b[3~", "\x1b[1;5D", "\x1b[1;2D", "\x1b[<0;3;4M"],
  ...["\x1b[13u", "\x1b[13;2u", "\x1b[27u", "\x1b[99;5u", "\x1b[97;65u", "\x1b[57399u", "\x1b[9999999999u"],
  ...["\x1b[27;5;99~", "\x1b[27;2;13~", "😀", "\u0301", "א", "\x1b[200~pasted\x1b[201~", "x".repeat(257)],
])("%j has an unknown effect", (input) => {
  expect(read(input)).toEqual(["other"]);
});

test("replies, releases, lone modifiers and mouse moves are no keys", () => {
  const others = "\x1b[3;4R\x1b[I\x1b]11;rgb:0/0/0\x1b\\\x1b[97;1:3u\x1b[1;1:3D\x1b[57441;2u\x1b[<35;9;9M";
  expect(read(`a${others}b`)).toEqual(["a", "b"]);
});
