import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { createLogger } from "#lib/host/logger.js";
import type { Metered } from "#lib/rpc/node/buffer-meter.js";
import { MIB } from "#proto/limits.js";
import { BufferBudget } from "./buffer-budget.js";

beforeEach(() => {
  vi.useFakeTimers();
});
afterEach(() => {
  vi.useRealTimers();
});

/** A budget of 64 MiB, whose calls give up their bytes when they are ended or reset. */
function setUp() {
  const budget = new BufferBudget(64 * MIB, createLogger("silent"));
  const events: string[] = [];
  const open = (name: string, mebibytes: number, user?: string) => {
    const place: Metered & { heldBytes: number } = { heldBytes: mebibytes * MIB };
    const stop = (event: string) => {
      events.push(`${name} ${event}`);
      place.heldBytes = 0;
    };
    const bufferUse = budget.open(() => stop("reset"));
    if (user) budget.assign(bufferUse, { user, isTransfer: name !== "terminal", end: ({ reason }) => stop(reason) });
    bufferUse.add(place);
    return place;
  };
  return { open, events };
}

test("past the bound, the user who holds most loses just enough, even if another's call is the largest", () => {
  const { open, events } = setUp();
  open("bob's", 20, "bob");
  open("terminal", 16, "ada");
  open("small", 14, "ada");
  open("large", 15, "ada");
  vi.advanceTimersByTime(1_000);
  expect(events).toEqual(["large limit"]);
});

test("a terminal is ended last, with an error after which it reconnects", () => {
  const { open, events } = setUp();
  open("terminal", 65, "ada");
  open("copy", 1, "ada");
  vi.advanceTimersByTime(1_000);
  expect(events).toEqual(["copy limit", "terminal unavailable"]);
});

test("requests without a token have a small share, however little each holds", () => {
  const { open, events } = setUp();
  open("copy", 40, "ada");
  for (let count = 0; count < 1025; count++) open(`stranger-${count}`, 0);
  vi.advanceTimersToNextTimer();
  expect(events).toEqual(["stranger-0 reset"]);
});

test("no timer runs while calls hold nothing, and traffic starts it again", () => {
  const { open, events } = setUp();
  const place = open("copy", 0, "ada");
  vi.advanceTimersByTime(1_000);
  expect(vi.getTimerCount()).toBe(0);
  place.heldBytes = 65 * MIB;
  place.onTraffic?.();
  vi.advanceTimersByTime(1_000);
  expect(events).toEqual(["copy limit"]);
});

test("a few requests without buffers, such as probes, start no timer, and a crowd of them is still bounded", () => {
  const budget = new BufferBudget(64 * MIB, createLogger("silent"));
  const reset = vi.fn();
  for (let count = 0; count < 100; count++) budget.open(reset).close();
  expect(vi.getTimerCount()).toBe(0);
  for (let count = 0; count < 1025; count++) budget.open(reset);
  vi.advanceTimersToNextTimer();
  expect(reset).toHaveBeenCalledOnce();
});

test("one call's traffic does not have the idle calls measured", () => {
  const { open } = setUp();
  const idle = open("terminal", 0, "ada");
  const busy = open("copy", 0, "ada");
  vi.advanceTimersByTime(1_000);
  const measured: string[] = [];
  for (const [name, place] of Object.entries({ idle, busy })) {
    const get = () => {
      measured.push(name);
      return 0;
    };
    Object.defineProperty(place, "heldBytes", { get });
  }
  busy.onTraffic?.();
  vi.advanceTimersByTime(1_000);
  expect(measured).toEqual(["busy"]);
});
