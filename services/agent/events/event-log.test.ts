import fc from "fast-check";
import { expect, test } from "vitest";
import { EventLog } from "./event-log.js";

const never = new AbortController().signal;

/** Reads until the event "end", which the caller has published last. */
async function readToEnd(log: EventLog<string>, cursor: string) {
  const events = [];
  for await (const logged of log.follow(cursor, never)) {
    if (logged.event === "end") return { events, cursor: logged.cursor };
    events.push(logged.event);
  }
}

test("a listener that reconnects gets the latest event of each subject that changed, in order, and no other", async () => {
  const batches = fc.array(fc.array(fc.constantFrom("a", "b", "c", "d")), { maxLength: 5 });
  const property = fc.asyncProperty(batches, async (batches) => {
    const log = new EventLog<string>();
    let cursor = "";
    for (const subjects of batches) {
      for (const [index, subject] of subjects.entries()) log.publish(subject, `${subject}${index}`);
      log.publish("end", "end");
      const read = await readToEnd(log, cursor);
      const latest = subjects.flatMap((subject, index) =>
        subjects.lastIndexOf(subject) === index ? `${subject}${index}` : [],
      );
      expect(read.events).toEqual(latest);
      cursor = read.cursor;
    }
  });
  await fc.assert(property, { seed: 1 });
});

test("a cursor from another run of the agent, or a damaged one, starts from the beginning", async () => {
  const [earlier, log] = [new EventLog<string>(), new EventLog<string>()];
  for (const each of [earlier, log]) for (const event of ["first", "end"]) each.publish(event, event);
  const own = (await readToEnd(log, "")).cursor;
  for (const cursor of [(await readToEnd(earlier, "")).cursor, "nonsense", `${own}0`, `${own}x`]) {
    expect((await readToEnd(log, cursor)).events).toEqual(["first"]);
  }
});

test("a listener that has caught up waits for the next event, until its call ends", async () => {
  const log = new EventLog<string>();
  const call = new AbortController();
  const events = log.follow("", call.signal);
  const first = events.next();
  log.publish("a", "late");
  expect((await first).value.event).toBe("late");
  const second = events.next();
  call.abort();
  await expect(second).rejects.toMatchObject({ reason: "canceled" });
});
