import { expect, test } from "vitest";
import { secondsOf } from "./time.js";

test.each([
  [0, 0],
  [1, 1],
  ["1h30m", 5400],
  ["49710d", 49_710 * 86_400],
  [(2 ** 32 - 1) * 1000, 2 ** 32 - 1],
])("%s is %i seconds", (duration, seconds) => {
  expect(secondsOf(duration)).toBe(seconds);
});

test.each([
  ["99999d", "99999d is too long. The limit is 49710d"],
  [99_999 * 86_400_000, "99999d is too long. The limit is 49710d"],
  [`${"9".repeat(30)}d`, "That duration is too long."],
  [Number.POSITIVE_INFINITY, "That duration is too long."],
  [-5000, "cannot be negative"],
  [Number.NaN, "NaN is not a duration"],
])("%s is refused with the cause", (duration, cause) => {
  expect(() => secondsOf(duration)).toThrow(cause);
});
