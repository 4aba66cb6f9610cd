import { expect, test } from "vitest";
import { RoundTrip } from "./round-trip.js";

/** Types now and then, and answers each ping after the next of `answersMs`. Returns `isSlow` after each answer. */
function verdicts(...answersMs: number[]) {
  let now = 0;
  const roundTrip = new RoundTrip(
    () => {},
    () => now,
  );
  return answersMs.map((ms) => {
    roundTrip.noteInput();
    now += ms;
    roundTrip.noteAnswer();
    // A slow answer is checked at once. Any other measurement waits for a later key.
    if (ms <= 60 || roundTrip.isSlow) now += 5_000;
    return roundTrip.isSlow;
  });
}

test("two slow answers in a row turn prediction on, and only a fast one turns it off", () => {
  expect(verdicts(70, 70, 50, 45, 30, 50)).toEqual([false, true, true, true, false, false]);
  expect(verdicts(5, 500, 5, 500, 55)).toEqual([false, false, false, false, false]);
});

test("a stream that opens quickly is not measured until the user has typed for a while", () => {
  let now = 0;
  let pings = 0;
  const roundTrip = new RoundTrip(
    () => pings++,
    () => now,
  );
  roundTrip.noteStream(20);
  roundTrip.noteInput();
  expect(pings).toBe(0);
  now = 3_001;
  roundTrip.noteInput();
  roundTrip.noteInput();
  expect(pings).toBe(1);
  roundTrip.noteStream(200);
  expect(pings).toBe(2);
});
