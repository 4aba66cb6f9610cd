import { expect, test } from "vitest";
import { createLogger } from "#lib/host/logger.js";
import { MAX_VISITS, Visits } from "./visits.js";

/** Two replicas' counters on one stored log. `fault` says what becomes of the next write. */
function rig() {
  const state = { log: { id: "s", visits: [], writeId: "" }, fault: "" };
  const changeLog = async (_id, change) => {
    const { fault } = state;
    state.fault = "";
    if (fault === "fails") throw new Error("The disk is full.");
    state.log = change(state.log);
    if (fault === "answer is lost") state.log = change(state.log);
  };
  const [one, other] = [0, 1].map(() => new Visits("s", { changeLog }, createLogger("silent")));
  return { state, one, other };
}

const target = { host: "a.example", port: 443 };

test.each(["", "fails", "answer is lost"])("each visit of each replica counts once, if a write %j", async (fault) => {
  const { state, one, other } = rig();
  one.add(target, true);
  one.add(target, true);
  state.fault = fault;
  await one.store();
  other.add(target, true);
  other.add(target, false);
  await Promise.all([one.store(), other.store()]);
  const counts = state.log.visits.map(({ allowed, count }) => [allowed, count]);
  expect(counts.sort()).toEqual([
    [false, 1],
    [true, 3],
  ]);
});

test("a flood of refusals keeps the latest of them, and pushes out no allowed host", async () => {
  const { state, one } = rig();
  one.add(target, true);
  for (let port = 1; port <= 3 * MAX_VISITS; port++) {
    one.add({ ...target, port }, false);
    if (port % 200 === 0) await one.store();
  }
  await one.store();
  const refused = state.log.visits.filter(({ allowed }) => !allowed).map(({ port }) => port);
  expect(refused).toEqual(Array.from({ length: MAX_VISITS }, (_, at) => 3 * MAX_VISITS - at));
  expect(state.log.visits.filter(({ allowed }) => allowed)).toMatchObject([target]);
});
