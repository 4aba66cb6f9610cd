import { setImmediate } from "node:timers/promises";
import { expect, onTestFinished, test, vi } from "vitest";
import { HeapTrimmer } from "./heap-trimmer.js";

test("garbage is collected once the terminals are quiet, and no timer is left", async () => {
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout", "Date"] });
  onTestFinished(() => void vi.useRealTimers());
  const onCollected = vi.fn();
  const registry = new FinalizationRegistry(onCollected);
  registry.register({}, "garbage");
  const quietFrom = Date.now() + 10_000;
  await new HeapTrimmer(() => Math.min(Date.now(), quietFrom)).trim();
  vi.advanceTimersByTime(12_000);
  expect(vi.getTimerCount()).toBe(1);
  vi.advanceTimersByTime(3_000);
  expect(vi.getTimerCount()).toBe(0);
  vi.useRealTimers();
  await expect.poll(() => onCollected).toHaveBeenCalled();
  // A registry that is no longer used would be collected too, and would then report nothing.
  registry.unregister(onCollected);
});

test("when the terminals are quiet already, the garbage has gone by the time the trim resolves", async () => {
  const garbage = new WeakRef({});
  // A weak reference holds its target until the end of the turn.
  await setImmediate();
  await new HeapTrimmer(() => 0).trim();
  expect(garbage.deref()).toBeUndefined();
});
