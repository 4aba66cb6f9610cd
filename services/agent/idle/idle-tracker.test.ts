// The tracker on a fake clock.
import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { Deferred } from "#lib/base/waiting.js";
import { IdleTracker } from "./idle-tracker.js";

const MINUTE = 60_000;
const HOUR = 60 * MINUTE;

beforeEach(() => {
  vi.useFakeTimers();
});
afterEach(() => {
  vi.useRealTimers();
});

function tracked() {
  const sandbox = { lastOutputAt: 0, hasWork: false, looks: 0, states: [], failure: undefined, errors: [] };
  const tracker = new IdleTracker({
    lastOutputAt: () => sandbox.lastOutputAt,
    hasUserWork() {
      sandbox.looks++;
      if (sandbox.failure) throw sandbox.failure;
      return sandbox.hasWork;
    },
    onError: (error) => sandbox.errors.push(error.message),
    onChange: (isIdle) => sandbox.states.push(isIdle),
  });
  return { sandbox, tracker };
}

test("it looks only when the sandbox could be idle, and runs no timer unwatched or once idle", () => {
  const { sandbox, tracker } = tracked();
  expect(vi.getTimerCount()).toBe(0);
  tracker.watch(HOUR)();
  expect(vi.getTimerCount()).toBe(0);

  tracker.watch(HOUR);
  vi.advanceTimersByTime(HOUR - 1);
  expect(sandbox).toMatchObject({ looks: 0, states: [false] });
  vi.advanceTimersByTime(1);
  expect(sandbox).toMatchObject({ looks: 1, states: [false, true] });
  expect(vi.getTimerCount()).toBe(0);
});

test("output puts it off, and so does a program, for a whole period after it was last seen to be gone", () => {
  const { sandbox, tracker } = tracked();
  tracker.watch(HOUR);
  vi.advanceTimersByTime(30 * MINUTE);
  sandbox.lastOutputAt = Date.now();
  vi.advanceTimersByTime(59 * MINUTE);
  sandbox.hasWork = true;
  vi.advanceTimersByTime(MINUTE);
  sandbox.hasWork = false;
  vi.advanceTimersByTime(2 * HOUR - 1);
  expect(sandbox.states).toEqual([false]);
  vi.advanceTimersByTime(1);
  expect(sandbox.states).toEqual([false, true]);
});

test("a call ends the idle state at once, and the time counts from the call's end", async () => {
  const { sandbox, tracker } = tracked();
  tracker.watch(HOUR);
  vi.advanceTimersByTime(HOUR);
  const call = new Deferred();
  const done = tracker.during(call.promise);
  expect(sandbox.states).toEqual([false, true, false]);
  vi.advanceTimersByTime(150 * MINUTE);
  call.resolve();
  await done;
  vi.advanceTimersByTime(HOUR - 1);
  expect(sandbox.states).toHaveLength(3);
  vi.advanceTimersByTime(1);
  expect(sandbox.states).toEqual([false, true, false, true]);
});

test("a watcher who comes late learns the state at once, and a look that finds a program corrects it", () => {
  const { sandbox, tracker } = tracked();
  vi.advanceTimersByTime(2 * HOUR);
  tracker.watch(3 * HOUR);
  tracker.watch(HOUR);
  expect(sandbox.states).toEqual([false, true]);
  sandbox.hasWork = true;
  expect(tracker.measureIdleMs()).toBe(0);
  expect(sandbox.states).toEqual([false, true, false]);
});

test("a period beyond the range of a timer does not fire early", () => {
  const { sandbox, tracker } = tracked();
  tracker.watch(40 * 24 * HOUR);
  vi.advanceTimersByTime(39 * 24 * HOUR);
  expect(sandbox).toMatchObject({ looks: 39, states: [false] });
});

test("a look that fails counts as use, and the looking goes on", () => {
  const { sandbox, tracker } = tracked();
  tracker.watch(HOUR);
  sandbox.failure = new Error("EMFILE");
  vi.advanceTimersByTime(HOUR);
  expect(sandbox).toMatchObject({ errors: ["EMFILE"], states: [false] });
  sandbox.failure = undefined;
  vi.advanceTimersByTime(2 * HOUR);
  expect(sandbox.states).toEqual([false, true]);
});
