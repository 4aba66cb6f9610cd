import { afterEach, expect, test, vi } from "vitest";
import { createLogger } from "#lib/host/logger.js";
import { AuditTrail } from "./audit-trail.js";

afterEach(() => {
  vi.useRealTimers();
});

function newTrail() {
  vi.useFakeTimers({ now: 0 });
  return new AuditTrail(createLogger("silent"));
}

test("a flood of refusals pushes out nothing that users did, and the trail says from when it is whole", () => {
  const trail = newTrail();
  trail.record({ user: "ada", action: "delete", outcome: "ok" });
  for (let at = 1; at <= 6_000; at++) {
    vi.setSystemTime(at);
    trail.record({ user: "eve", action: "exec", outcome: "refused" });
  }
  const [first, second, ...rest] = trail.entries();
  expect(first).toMatchObject({ user: "ada", action: "delete" });
  expect(rest.length).toBeLessThan(5_000);
  expect(trail.completeSince).toBe(second.at);
});

test.for([
  ["strangers", { outcome: "refused" }],
  ["a link", { user: "link:a", tokenId: "a", outcome: "ok" }],
  ["an expired token", { user: "eve", tokenId: "b", outcome: "refused", reason: "unauthenticated" }],
])("for %s there are 600 lines a minute, and then one that counts the rest", ([, caller]) => {
  const trail = newTrail();
  for (let count = 0; count < 700; count++) trail.record({ action: "attach", ...caller });
  vi.advanceTimersByTime(1);
  trail.record({ user: "link:other", tokenId: "other", action: "attach", outcome: "ok" });
  vi.advanceTimersByTime(60_000);
  expect(trail.entries().slice(600)).toMatchObject([
    { user: "link:other" },
    { action: "flood", target: "100 more calls in a minute" },
  ]);
});

test("equal repeated events share a line for a minute, and what a client writes is cut and made one line", () => {
  const trail = newTrail();
  const event = {
    user: "ada",
    action: "peek",
    outcome: "ok",
    target: `a\n${"x".repeat(999)}`,
    forwardedFor: `${"1".repeat(999)}, 10.0.0.1`,
  };
  for (const user of ["ada", "ada", "bob"]) trail.recordRepeated({ ...event, user });
  vi.advanceTimersByTime(60_000);
  trail.recordRepeated(event);
  expect(trail.entries().map(({ user }) => user)).toEqual(["ada", "bob", "ada"]);
  expect(trail.entries()[0]).toMatchObject({
    target: expect.stringMatching(/^a x{198}…$/),
    forwardedFor: expect.stringMatching(/^1{190}, 10.0.0.1$/),
  });
});
