import fc from "fast-check";
import { expect, test } from "vitest";
import { indexOfByte } from "./find-byte.js";

test("finds what indexOf finds, near or far", () => {
  const place = fc.nat(400);
  fc.assert(
    fc.property(place, fc.array(place, { maxLength: 2 }), place, (length, places, from) => {
      const bytes = new Uint8Array(length);
      for (const at of places) bytes[at] = 7;
      expect(indexOfByte(bytes, 7, from)).toBe(bytes.indexOf(7, from));
    }),
    { seed: 1, numRuns: 2_000 },
  );
});
