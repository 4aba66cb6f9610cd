import fc from "fast-check";
import { expect, test } from "vitest";
import { mixOf, splitAt } from "#tests/support/arbitraries.js";
import { DetachKeyReader, parseDetachKey } from "./detach-key.js";

function readAll(chunks: (Uint8Array | string)[], key = "ctrl-]") {
  const reader = new DetachKeyReader(parseDetachKey(key));
  let passed = "";
  for (const chunk of chunks) {
    const { data, isDetach } = reader.read(typeof chunk === "string" ? Buffer.from(chunk, "latin1") : chunk);
    passed += Buffer.from(data).toString("latin1");
    if (isDetach) return { passed, isDetach };
  }
  return { passed: passed + Buffer.from(reader.release()).toString("latin1"), isDetach: false };
}

const KEYS = [
  "\x1d",
  "\x1b[93;5u",
  "\x1b[93;5:1u",
  "\x1b[93;5:2u",
  "\x1b[93;69u",
  "\x1b[93;133u",
  "\x1b[93:125;5u",
  "\x1b[1098::93;5u",
  "\x1b[93;5;29u",
  "\x1b[27;5;93~",
];

test.each(KEYS)("%j detaches, byte by byte too, and is data inside a paste", (key) => {
  expect(readAll([`a${key}b`])).toEqual({ passed: "a", isDetach: true });
  expect(readAll([..."a", ...key])).toEqual({ passed: "a", isDetach: true });
  const paste = `\x1b[200~${key}\x1b[201~`;
  expect(readAll([paste, key])).toEqual({ passed: paste, isDetach: true });
});

test.each([
  "]",
  "\x1b",
  "\x1b[93u",
  "\x1b[93;3u",
  "\x1b[93;7u",
  "\x1b[93;5:3u",
  "\x1b[92;5u",
  "\x1b[27;3;93~",
  "\x1b[A",
  "\x1b\x1b[",
])("%j passes", (keys) => {
  expect(readAll([keys])).toEqual({ passed: keys, isDetach: false });
});

test("the key still detaches when its Esc had to be passed on", () => {
  const reader = new DetachKeyReader(parseDetachKey("ctrl-]"));
  reader.read(Buffer.from("\x1b"));
  expect([...reader.release()]).toEqual([0x1b]);
  expect(reader.read(Buffer.from("[93;5u"))).toEqual({ data: Buffer.alloc(0), isDetach: true });
});

test("the result is the same however the input is split, and what passes is unchanged", () => {
  const typed = mixOf(
    ...KEYS.slice(0, 2),
    "\x1b",
    "\x1b[",
    "93",
    ";5",
    "u",
    "~",
    "27;5;93",
    "\x1b[200~",
    "\x1b[201~",
    "\x1b[200~",
    "a",
    "9".repeat(30),
  );
  fc.assert(
    fc.property(typed, fc.array(fc.nat()), (bytes, cuts) => {
      const whole = readAll([bytes]);
      expect(readAll(splitAt(bytes, cuts))).toEqual(whole);
      expect(whole.passed).toBe(bytes.toString("latin1", 0, whole.isDetach ? whole.passed.length : undefined));
    }),
    { seed: 2, numRuns: 3000 },
  );
});

test("another key can be chosen, or none", () => {
  for (const spelling of ["ctrl-a", "Ctrl+A", " ^A ", "C-a"])
    expect(readAll(["\x1d\x1b[97;5u"], spelling)).toEqual({ passed: "\x1d", isDetach: true });
  expect(readAll(KEYS, "none")).toEqual({ passed: KEYS.join(""), isDetach: false });
  for (const wrong of ["a", "ctrl-", "ctrl-[", "ctrl-m"]) expect(() => parseDetachKey(wrong)).toThrow();
});
