import fc from "fast-check";
import { expect, test } from "vitest";
import { AttachRequestSchema, AttachResponseSchema } from "#proto/netclode/v1/terminal_pb.js";
import { decodeAttachRequest, decodeAttachResponse, encodeInput, encodeOutput } from "./attach-frames.js";
import { decode } from "./stream.js";

const offsets = fc.oneof(fc.nat(300), fc.maxSafeNat());
const payloads = fc.uint8Array({ maxLength: 300, size: "max" });

function outcome(read: () => unknown) {
  try {
    return read();
  } catch (error) {
    return error.reason;
  }
}

test("the library reads what is encoded by hand", () => {
  fc.assert(
    fc.property(offsets, payloads, offsets, (offset, data, written) => {
      expect(decode(AttachRequestSchema, encodeInput(offset, data)).frame).toMatchObject({
        case: "input",
        value: { offset: BigInt(offset), data },
      });
      expect(decode(AttachResponseSchema, encodeOutput(offset, data, written))).toMatchObject({
        frame: { case: "output", value: { endOffset: BigInt(offset), data } },
        inputWritten: BigInt(written),
      });
    }),
    { seed: 7, numRuns: 300 },
  );
});

test("decoding by hand agrees with the library, also on frames that are damaged, cut or extended", () => {
  const damage = fc.option(fc.tuple(fc.nat(12), fc.nat(255)));
  fc.assert(
    fc.property(
      offsets,
      payloads,
      offsets,
      damage,
      fc.integer({ min: -2, max: 2 }),
      (offset, data, written, change, growth) => {
        for (const [frame, byHand, schema] of [
          [encodeInput(offset, data), decodeAttachRequest, AttachRequestSchema],
          [encodeOutput(offset, data, written), decodeAttachResponse, AttachResponseSchema],
        ]) {
          const bytes = Uint8Array.from({ length: frame.length + growth }, (_, at) =>
            at === change?.[0] ? change[1] : (frame[at] ?? 0x10),
          );
          expect(outcome(() => byHand(bytes))).toEqual(outcome(() => decode(schema, bytes)));
        }
      },
    ),
    { seed: 8, numRuns: 1500 },
  );
});
