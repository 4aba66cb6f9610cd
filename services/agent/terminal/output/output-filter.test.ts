import fc from "fast-check";
import { expect, test } from "vitest";
import { splitAt, terminalOutput } from "#tests/support/arbitraries.js";
import { OutputFilter } from "./output-filter.js";
import { OutputLog } from "./output-log.js";

function filterAll(chunks: Uint8Array[]) {
  const log = new OutputLog(256 * 1024);
  const queries = [];
  const heard = [];
  const filter = new OutputFilter(log, {
    query: (query) => queries.push([log.end, query]),
    modeSet() {},
    sequence: (text) => heard.push(text),
    bell() {
      if (heard.at(-1) !== "bell") heard.push("bell");
    },
    prompt: (code) => heard.push(code),
  });
  for (const chunk of chunks) filter.push(chunk);
  filter.finish(42);
  return { logged: log.readAll(0, log.end).toString("latin1"), queries, heard };
}

test("whatever a program prints, and however it is split, the log holds no query and one exit sequence, at its end", () => {
  fc.assert(
    fc.property(terminalOutput, fc.array(fc.nat()), (bytes, cuts) => {
      const whole = filterAll([bytes]);
      expect(filterAll(splitAt(bytes, cuts))).toEqual(whole);
      expect(whole.logged.split("\x1b]9999;pty-exit;").slice(1)).toEqual(["42\x07"]);
      for (const query of ["\x1b[6n", "\x1b[c", "\x1b]11;?\x07"]) expect(whole.logged).not.toContain(query);
    }),
    { seed: 3, numRuns: 2000 },
  );
});

test("everything else passes untouched", () => {
  const output = `a\x1b[31m\xff\x1b]8;;http://x\x1b\\\x1b_G${"A".repeat(9000)}\x1b\\\x1b[?2026h\x00\x07`;
  expect(filterAll([Buffer.from(output, "latin1")]).logged).toBe(`${output}\x1b]9999;pty-exit;42\x07`);
});

test("bells, sequences and prompt marks are heard in order, and only the marks are taken out", () => {
  const { logged, heard } = filterAll([Buffer.from("\x1b]2;t\x07a\x1b]9999;prompt;2\x07\x07\x1b]2;u\x07b")]);
  expect(heard).toEqual(["\x1b]2;t\x07", 2, "bell", "\x1b]2;u\x07"]);
  expect(logged).toBe("\x1b]2;t\x07a\x07\x1b]2;u\x07b\x1b]9999;pty-exit;42\x07");
});
