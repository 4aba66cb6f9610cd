import fc from "fast-check";
import { expect, test } from "vitest";
import { CommandOutput } from "./command-output.js";
import { RangeKeeper, readRange, TailKeeper } from "./excerpts.js";
import { collectWarnings, pageOf } from "./lists.js";
import { textOf } from "./text.js";

const anyText = fc.string({ unit: fc.constantFrom("a", "é", "€", "😀"), size: "medium" });
const maxBytes = fc.integer({ min: 16, max: 64 });
const partBytes = fc.integer({ min: 1, max: 100 });

async function* partsOf(text: string, size: number) {
  const bytes = Buffer.from(text);
  for (let at = 0; at < bytes.length; at += size) yield bytes.subarray(at, at + size);
}

test("pages of a text are within their bound, and add up to it, however it arrives", async () => {
  await fc.assert(
    fc.asyncProperty(anyText, maxBytes, partBytes, async (text, max, size) => {
      let read = "";
      let hasMore = true;
      while (hasMore) {
        const excerpt = await readRange(partsOf(text, size), Buffer.byteLength(read), max);
        const page = textOf(excerpt);
        expect(Buffer.byteLength(page.text)).toBeLessThanOrEqual(max);
        read += page.text;
        expect(page.end).toBe(Buffer.byteLength(read));
        hasMore = excerpt.hasMore;
      }
      expect(read).toBe(text);
    }),
  );
});

test("a command's output is whole, or else says exactly how much is missing between its ends", async () => {
  await fc.assert(
    fc.asyncProperty(anyText, maxBytes, partBytes, async (text, max, size) => {
      const output = new CommandOutput(max);
      for await (const part of partsOf(text, size)) output.add(part);
      const kept = output.read();
      const [start, missing = 0, end = ""] = kept.text.split(/\n\[netclode: (\d+) bytes are left out here\]\n/);
      expect(kept).toMatchObject({ isCut: Buffer.byteLength(text) > max, isBinary: false });
      expect([text.startsWith(start), text.endsWith(end)]).toEqual([true, true]);
      expect(Buffer.byteLength(start + end)).toBeLessThanOrEqual(max);
      expect(Buffer.byteLength(start + end) + Number(missing)).toBe(Buffer.byteLength(text));
    }),
  );
});

test("an excerpt never joins the two sides of a gap in a log", () => {
  const keepers = [new RangeKeeper(0, 16), new RangeKeeper(3, 16), new TailKeeper(16)];
  for (const keeper of keepers) {
    keeper.add(Buffer.from("abc"));
    keeper.skip(10);
    keeper.add(Buffer.from("xyz"));
  }
  expect(keepers.map((keeper) => keeper.excerpt())).toEqual([
    { bytes: Buffer.from("abc"), offset: 0, hasMore: true },
    { bytes: Buffer.from("xyz"), offset: 13, hasMore: false },
    { bytes: Buffer.from("xyz"), offset: 13, hasMore: false },
  ]);
});

test("a long list comes in pages, and a flood of warnings is cut short", () => {
  const all = ["a", "b", "c"].map((letter) => letter.repeat(15_000));
  expect(pageOf(all, 0)).toEqual({ items: all.slice(0, 2), nextOffset: 2 });
  expect(pageOf(all, 2)).toEqual({ items: all.slice(2), nextOffset: null });

  const { warnings, onWarning } = collectWarnings();
  for (let count = 0; count < 50; count++) onWarning(`warning ${count}`);
  expect(warnings.slice(9)).toEqual(["warning 9", "Further warnings are left out."]);
});
