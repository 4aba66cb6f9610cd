import fc from "fast-check";
import { expect, test } from "vitest";
import { splitAt, terminalOutput } from "#tests/support/arbitraries.js";
import { EscapeScanner, MAX_HELD_BYTES } from "./escape-scanner.js";

/** Everything that the scanner says about a stream, with places counted from the stream's start. */
function scanAll(chunks: Uint8Array[]) {
  const scanner = new EscapeScanner();
  let passed = "";
  const found = [];
  let isPlain = true;
  for (const chunk of chunks) {
    const scanned = scanner.scan(chunk);
    isPlain &&= scanned.isPlain;
    for (const { start, end, ...rest } of scanned.sequences) {
      const place = { start: passed.length + start, end: passed.length + end };
      if (found.at(-1)?.piece === "more") Object.assign(found.at(-1), { end: place.end, piece: rest.piece });
      else found.push({ ...place, ...rest });
    }
    passed += Buffer.from(scanned.bytes).toString("latin1");
  }
  return { passed, found, isPlain, held: Buffer.from(scanner.flush()).toString("latin1") };
}

test("the result is the same however the input is split, and no byte is lost or held without bound", () => {
  fc.assert(
    fc.property(terminalOutput, fc.array(fc.nat()), (bytes, cuts) => {
      const whole = scanAll([bytes]);
      expect(scanAll(splitAt(bytes, cuts))).toEqual(whole);
      expect(whole.passed + whole.held).toBe(bytes.toString("latin1"));
      expect(whole.held.length).toBeLessThanOrEqual(MAX_HELD_BYTES + 1);
    }),
    { seed: 1, numRuns: 3000 },
  );
});

test.each(["\x1b", "\x1b[3", "\x1b]0;title", "\x1b]0;title\x1b", "\x1b(", "\xe2\x80", "\xf0\x9f\x98"])(
  "%j is held back until it is whole",
  (start) => {
    expect(scanAll([Buffer.from(`a${start}`, "latin1")])).toMatchObject({ passed: "a", held: start });
  },
);

test.each([
  ["text\r\n\t\b\x1b[1;38:5:3mred\x1b[K\x1b[m", true],
  ["\x1b[A", false],
  ["\x1b[>4;2m", false],
  ["\x1b[3\n1m", false],
  ["\x0e", false],
  ["\x1b]0;title\x07", false],
])("whether %j is plain is %s", (text, isPlain) => {
  expect(scanAll([Buffer.from(text)]).isPlain).toBe(isPlain);
});
