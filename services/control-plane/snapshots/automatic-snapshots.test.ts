import { expect, test } from "vitest";
import { hasTurnEnded } from "./automatic-snapshots.js";

/** Reads "main:working@1 other:done@2". */
const activities = (text: string) =>
  [...text.matchAll(/(\w+):(\w+)@(\d+)/g)].map(([, terminal, state, since]) => ({
    terminal,
    state,
    since: Number(since),
    app: "claude",
  }));

test.each([
  ["main:working@1", "main:done@2", true],
  ["main:working@1", "main:error@2", true],
  // Someone was watching, so the result never showed.
  ["main:working@1", "main:idle@2", true],
  ["main:blocked@1", "", true],
  // The turn was too short for its start to be heard of.
  ["main:done@1", "main:done@2", true],
  ["main:working@1 other:working@1", "main:working@1 other:done@2", true],
  ["", "main:working@1", false],
  ["main:working@1", "main:blocked@2", false],
  ["main:blocked@1", "main:working@2", false],
  ["main:done@1", "main:idle@2", false],
  ["main:done@1", "main:done@1 other:working@2", false],
])("from %j to %j, a turn has ended: %s", (before, after, expected) => {
  expect(hasTurnEnded(activities(before), activities(after))).toBe(expected);
});
