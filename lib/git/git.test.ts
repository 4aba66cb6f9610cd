import { tmpdir } from "node:os";
import { expect, test } from "vitest";
import { sleep } from "#lib/base/waiting.js";
import { BULK_FRAME_BYTES, MIB } from "#proto/limits.js";
import { Git } from "./git.js";

test("output that has piled up before a slow reader still comes in parts that each fit in a frame", async () => {
  const text = "a line\n".repeat(MIB / 2);
  const output = Git.at({ cwd: tmpdir(), env: process.env, signal: undefined }).output(["stripspace"], {
    input: [text],
  });
  const parts: Buffer[] = [];
  for await (const part of output) {
    if (parts.length === 0) await sleep(200);
    parts.push(part);
  }
  expect(Math.max(...parts.map(({ length }) => length))).toBeLessThanOrEqual(BULK_FRAME_BYTES);
  expect(Buffer.concat(parts).equals(Buffer.from(text))).toBe(true);
});
