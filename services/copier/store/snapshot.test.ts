import { expect, test } from "vitest";
import { expired, nameForNew } from "./snapshot.js";

const HOUR_MS = 3_600_000;
const series = (kind, prefix, count, gapMs) =>
  Array.from({ length: count }, (_, at) => ({
    id: "",
    kind,
    name: `${prefix}${at + 1}`,
    createdAt: new Date(at * gapMs),
  }));

test("the latest 20 turns are kept, the last of each of 7 days, the latest 5 undos, and every named one", () => {
  const turns = series("turn", "auto-", 10 * 24, HOUR_MS);
  const all = [...turns, ...series("undo", "before-restore-", 7, 1), ...series("named", "mine-", 2, 1)];
  const gone = new Set(expired(all));
  const numbered = (prefix, numbers) => numbers.map((number) => `${prefix}${number}`);
  expect(all.filter((snapshot) => !gone.has(snapshot)).map(({ name }) => name)).toEqual([
    ...numbered("auto-", [96, 120, 144, 168, 192, 216]),
    ...turns.slice(-20).map(({ name }) => name),
    ...numbered("before-restore-", [3, 4, 5, 6, 7]),
    ...numbered("mine-", [1, 2]),
  ]);
});

test("a generated name counts on from the highest, even one that a user has taken", () => {
  expect(nameForNew([], "turn", "")).toBe("auto-1");
  expect(nameForNew([{ name: "auto-2" }, { name: "AUTO-9", kind: "named" }], "turn", "")).toBe("auto-10");
});

test("the limit on named snapshots stops no automatic one", () => {
  const named = series("named", "mine-", 100, 1);
  expect(() => nameForNew(named, "named", "more")).toThrow("may have 100 named snapshots");
  expect(nameForNew(named, "undo", "")).toBe("before-restore-1");
});
