import { create } from "@bufbuild/protobuf";
import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { activityToMessage } from "#lib/activity/activity-message.js";
import { createLogger } from "#lib/host/logger.js";
import { ActivityEventSchema } from "#proto/netclode/v1/agent_pb.js";
import { RecordFile } from "../backends/local/record-file.js";
import { storeActivities } from "./activity-writer.js";
import { StoredActivities } from "./stored-activities.js";

beforeEach(() => vi.useFakeTimers());
afterEach(() => vi.useRealTimers());

async function leader() {
  const save = vi.fn(async () => {});
  const activities = await StoredActivities.open({ open: async (type) => new RecordFile(type, [], save) });
  const sandbox = { id: "session", state: { kind: "running", boot: "1" } };
  const sandboxes = { get: () => sandbox, watch: () => () => {} };
  const listener = storeActivities(
    { sandboxes, activities, log: createLogger("silent") },
    new AbortController().signal,
  );
  const tell = async (...list) => {
    const full = list.map((one) => ({
      kind: "",
      message: "",
      app: "",
      terminal: "main",
      since: 1,
      noticeId: "",
      ...one,
    }));
    const value = create(ActivityEventSchema, { activities: full.map(activityToMessage) });
    listener.onEvent(sandbox, { case: "activity", value });
    await vi.advanceTimersByTimeAsync(10);
  };
  return { save, tell, stored: (state = sandbox.state) => activities.of({ ...sandbox, state }) };
}

test("a session with nothing to say costs no write, and a change of state is written at once", async () => {
  const { save, tell, stored } = await leader();
  await tell();
  expect(save).not.toHaveBeenCalled();
  for (const state of ["working", "blocked", "working", "done"]) {
    await tell({ state });
    expect(stored()).toMatchObject([{ state }]);
  }
});

test("ten seconds of flipping cost some forty writes, and of changing progress three", async () => {
  const flipping = await leader();
  const progressing = await leader();
  for (let step = 0; step < 1000; step++) await flipping.tell({ state: step % 2 ? "blocked" : "working", since: step });
  expect(flipping.save.mock.calls.length).toBeLessThanOrEqual(46);
  for (let step = 0; step < 1000; step++) await progressing.tell({ state: "working", message: `${step}` });
  await vi.advanceTimersByTimeAsync(5_000);
  expect(progressing.save.mock.calls.length).toBeLessThanOrEqual(4);
  expect([...flipping.stored(), ...progressing.stored()]).toMatchObject([{ since: 999 }, { message: "999" }]);
});

test("a write that fails is tried again", async () => {
  const { save, tell, stored } = await leader();
  save.mockRejectedValueOnce(new Error("The disk is full."));
  await tell({ state: "done" });
  expect(stored()).toEqual([]);
  await vi.advanceTimersByTimeAsync(1_000);
  expect(stored()).toMatchObject([{ state: "done" }]);
});

test("what a hostile agent sends is bounded and printable, and only results outlive its boot", async () => {
  const { tell, stored } = await leader();
  const hostile = { state: "blocked", message: "\x1b[2J".repeat(9000), app: "a".repeat(9000), since: 2 ** 53 - 1 };
  await tell({ state: "error" }, ...Array(100).fill(hostile));
  expect(stored()).toHaveLength(20);
  expect(JSON.stringify(stored())).not.toMatch(/u001b|[^"]{302}/);
  expect(new Date(stored()[0].since).toISOString()).toMatch(/^9999-/);
  for (const state of [{ kind: "paused" }, { kind: "running", boot: "2" }]) {
    expect(stored(state)).toMatchObject([{ state: "error" }]);
  }
});

test("a job that was running when its agent went shows as interrupted", async () => {
  const { tell, stored } = await leader();
  await tell({ state: "done" }, { state: "working", kind: "job", app: "build", terminal: "" }, { state: "working" });
  expect(stored({ kind: "paused" })).toMatchObject([
    { state: "error", message: "Job build was interrupted" },
    { state: "done" },
  ]);
});
