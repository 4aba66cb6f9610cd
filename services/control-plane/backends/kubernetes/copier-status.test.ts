import { describe, expect, test } from "vitest";
import { copierStateOf, nodeUsingVolume } from "./copier-status.js";

const ended = (exitCode: number, seconds: number, more = {}) => {
  const terminated = { exitCode, startedAt: new Date(1e12), finishedAt: new Date(1e12 + seconds * 1000), ...more };
  return { status: { podIP: "10.0.0.1", containerStatuses: [{ name: "copier", state: { terminated } }] } };
};

describe("a copier that has ended", () => {
  test.for([
    ["when idle", ended(0, 30), { kind: "spent" }],
    ["by a kill, however soon", ended(137, 1), { kind: "failed", couldNotStart: false }],
    ["with an error after some work", ended(1, 60), { kind: "failed", couldNotStart: false }],
    [
      "with an error at once",
      ended(1, 0, { message: "Error: Cannot find module\n\x1b[2J" }),
      { couldNotStart: true, reason: "It exited with code 1: Error: Cannot find module [2J" },
    ],
    [
      "for lack of memory",
      ended(137, 60, { reason: "OOMKilled" }),
      { couldNotStart: false, reason: expect.stringContaining("NETCLODE_COPIER_MEMORY") },
    ],
    [
      "before it began",
      { status: { phase: "Failed", message: "Pod was rejected: too many pods" } },
      { couldNotStart: true, reason: "Its node refused it: Pod was rejected: too many pods" },
    ],
  ])("%s", ([, pod, state]) => {
    expect(copierStateOf(pod, undefined)).toMatchObject(state);
  });
});

test("a volume is on the node of any running pod that mounts it, and not of one that waits for it", () => {
  const pod = (label: string, id: string, phase: string, nodeName: string) => ({
    metadata: { labels: { [`netclode.dev/${label}`]: id } },
    spec: { nodeName },
    status: { phase },
  });
  const others = [
    pod("session", "b", "Running", "1"),
    pod("session", "a", "Pending", "2"),
    pod("copier", "a", "Succeeded", "3"),
  ];
  expect(nodeUsingVolume("a", others)).toBeUndefined();
  for (const label of ["session", "copier", "copier-source"]) {
    expect(nodeUsingVolume("a", [...others, pod(label, "a", "Running", "4")])).toBe("4");
  }
});
