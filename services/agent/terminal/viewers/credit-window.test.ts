import { expect, test } from "vitest";
import { KIB, MIB } from "#proto/limits.js";
import { CreditWindow } from "./credit-window.js";

/** Floods a simulated connection for 20 seconds, and reports on the last 10. */
function flood(bytesPerMs: number, roundTripMs: number, firstRoundTripMs = roundTripMs) {
  let now = 0;
  const window = new CreditWindow(() => now);
  const inFlight = [];
  let networkFreeAt = 0;
  let delivered = 0;
  let worstWaitMs = 0;
  while (now < 20_000) {
    for (let bytes = window.frameRoom; bytes > 0; bytes = window.frameRoom) {
      window.sent(bytes);
      networkFreeAt = Math.max(networkFreeAt, now) + bytes / bytesPerMs;
      inFlight.push({ bytes, creditAt: networkFreeAt + (now < 2_000 ? firstRoundTripMs : roundTripMs) });
    }
    const { bytes, creditAt } = inFlight.shift();
    if (now > 10_000) {
      delivered += bytes;
      worstWaitMs = Math.max(worstWaitMs, networkFreeAt - now);
    }
    now = creditAt;
    window.drawn(bytes);
  }
  return { use: delivered / 10_000 / bytesPerMs, worstWaitMs };
}

test.each([
  [100, 1],
  [100, 200],
  [1000, 1],
  [1000, 300],
  [20_000, 50],
])(
  "a connection of %d KB/s with a round trip of %d ms stays full, with little queued on it",
  (bytesPerMs, roundTripMs) => {
    const { use, worstWaitMs } = flood(bytesPerMs, roundTripMs);
    expect(use).toBeGreaterThan(0.85);
    expect(worstWaitMs).toBeLessThan(500);
  },
);

test("a path that becomes slower is filled again", () => {
  expect(flood(2000, 200, 10).use).toBeGreaterThan(0.85);
});

/** Sends a whole window at a time to a viewer that draws at once, and returns what may then be in flight. */
function roomAfterFastFlood(roundTripMs: number) {
  let now = 0;
  const window = new CreditWindow(() => now);
  for (let trip = 0; trip < 20; trip++) {
    const { room } = window;
    window.sent(room);
    now += roundTripMs;
    window.drawn(room);
  }
  return window.room;
}

test("however fast a viewer has been, only a long round trip gets the largest window", () => {
  expect(roomAfterFastFlood(1)).toBeLessThan(600 * KIB);
  expect(roomAfterFastFlood(50)).toBe(2 * MIB);
});

test("credit for bytes that were never sent opens no room", () => {
  const window = new CreditWindow();
  const { room } = window;
  window.drawn(2 ** 31);
  expect(window.room).toBe(room);
});
