// What every backend's leadership must do. The local and the cluster tests both run it.
import { describe, expect, test } from "vitest";
import { type OpenBackend, openForTest } from "../support/open-backend.js";

export function leadershipContract(open: OpenBackend) {
  describe("the contract of leadership", () => {
    test("a control plane that is alone runs each task once, until it closes, and then its successor does", async () => {
      for (const _ of ["first", "successor"]) {
        const backend = await openForTest(open);
        const signals = [];
        backend.leadership.lead((signal) => signals.push(signal));
        backend.leadership.lead((signal) => signals.push(signal));
        await expect.poll(() => signals.map(({ aborted }) => aborted)).toEqual([false, false]);
        await backend.close();
        expect(signals.map(({ aborted }) => aborted)).toEqual([true, true]);
      }
    });
  });
}

/** What a backend must do besides, if several control planes can use it at once. */
export function replicatedLeadershipContract(open: OpenBackend) {
  test("of several replicas one leads at a time, and another takes over when it closes", async () => {
    const replicas = await Promise.all([1, 2, 3].map(() => openForTest(open)));
    const terms = [];
    for (const backend of replicas) {
      backend.leadership.lead((signal) => {
        terms.push({ backend, signal, isAlone: terms.every((term) => term.signal.aborted) });
      });
    }
    for (const count of [1, 2, 3]) {
      await expect.poll(() => terms).toHaveLength(count);
      await terms.at(-1).backend.close();
    }
    expect(terms.map(({ isAlone }) => isAlone)).toEqual([true, true, true]);
    expect(new Set(terms.map(({ backend }) => backend)).size).toBe(3);
  });
}
