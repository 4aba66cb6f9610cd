import fc from "fast-check";
import { afterEach, expect, test, vi } from "vitest";
import { InputQueue } from "./input-queue.js";

afterEach(() => vi.useRealTimers());

function takeAll(queue: InputQueue) {
  const frames = [];
  for (let frame = queue.take(); frame; frame = queue.take()) frames.push(frame);
  return frames;
}

test("under any order of typing, delivery, confirmation and cuts, the agent gets each byte once and in order", () => {
  const step = fc.oneof(fc.constantFrom("deliver", "write", "confirm", "cut"), fc.constantFrom(1, 7, 40_000, 300_000));
  fc.assert(
    fc.property(fc.array(step, { maxLength: 40, size: "max" }), (steps) => {
      const queue = new InputQueue();
      const typed = [];
      const received = [];
      let inFlight = [];
      let receivedBytes = 0;
      let written = 0;
      const act = (action) => {
        if (typeof action === "number") {
          const data = Buffer.alloc(action, `${typed.length},`);
          typed.push(data);
          queue.push(data);
        }
        if (action === "write") written = receivedBytes;
        if (action === "confirm") queue.confirm(written);
        if (action === "cut") {
          expect(queue.restart(receivedBytes, written)).toBe(0);
          inFlight = [];
        }
        if (action === "deliver" && inFlight.length > 0) {
          const { offset, data } = inFlight.shift();
          expect(offset).toBe(receivedBytes);
          received.push(data);
          receivedBytes += data.length;
          expect(receivedBytes - written).toBeLessThanOrEqual(256 * 1024);
        }
        inFlight.push(...takeAll(queue));
      };
      for (const action of steps) act(action);
      while (inFlight.length + queue.unsentBytes > 0) for (const action of ["deliver", "write", "confirm"]) act(action);
      expect(Buffer.concat(received).equals(Buffer.concat(typed))).toBe(true);
    }),
    { seed: 5, numRuns: 200 },
  );
});

test("once undelivered input is 90 seconds old all of it is dropped, but delivered input does not count", () => {
  vi.useFakeTimers();
  const queue = new InputQueue();
  queue.push(Buffer.from("delivered"));
  takeAll(queue);
  vi.advanceTimersByTime(100_000);
  queue.push(Buffer.from("rm -rf "));
  expect(queue.restart(9, 9)).toBe(0);

  vi.advanceTimersByTime(90_000);
  queue.push(Buffer.from("build\r"));
  expect(queue.restart(9, 9)).toBe(13);
  queue.push(Buffer.from("new"));
  expect(takeAll(queue)).toMatchObject([{ offset: 9, data: Uint8Array.from(Buffer.from("new")) }]);
});

test("input is not repeated to an agent that has forgotten what it had", () => {
  const queue = new InputQueue();
  for (const text of ["one", "two"]) queue.push(Buffer.from(text));
  takeAll(queue);
  queue.confirm(3);
  expect(queue.restart(0, 0)).toBe(3);
  expect(takeAll(queue)).toEqual([]);
});
