import { expect, test } from "vitest";
import { checkTimeZone, parseSchedule } from "./schedule.js";

/** The next three times in Paris after `from`, in UTC. */
function timesAfter(line: string, from: string) {
  const schedule = parseSchedule(line, "Europe/Paris");
  let time = Date.parse(from);
  return Array.from({ length: 3 }, () => {
    time = schedule.next(time, time);
    return new Date(time).toISOString().slice(5, 16);
  });
}

test("a cron line keeps to its zone's clock when summer time starts and ends", () => {
  expect(timesAfter("0 9 * * *", "2027-03-27T00:00Z")).toEqual(["03-27T08:00", "03-28T07:00", "03-29T07:00"]);
  // On 28 March there is no 02:30, and on 31 October there are two.
  expect(timesAfter("30 2 * * *", "2027-03-27T00:00Z")).toEqual(["03-27T01:30", "03-28T01:00", "03-29T00:30"]);
  expect(timesAfter("30 2,14 * * *", "2027-10-31T00:00Z")).toEqual(["10-31T00:30", "10-31T13:30", "11-01T01:30"]);
  expect(timesAfter("30 * * * *", "2027-10-31T00:00Z")).toEqual(["10-31T00:30", "10-31T01:30", "10-31T02:30"]);
});

test("a duration does not drift, and counts afresh after a late run", () => {
  const { next } = parseSchedule("1m", "UTC");
  expect(next(0, 30)).toBe(60_000);
  expect(next(0, 599_000)).toBe(659_000);
});

test.each([
  ["  '0  9 * *  MON-Fri' ", "0 9 * * MON-Fri", "01-01T08:00"],
  ["“*/5 * * * *”", "*/5 * * * *", "01-01T00:05"],
  ["5/20 * * * *", "5/20 * * * *", "01-01T00:05"],
  ["0 9 2 1 6", "0 9 2 1 6", "01-02T08:00"],
  ["@Daily", "@Daily", "01-01T23:00"],
  ["1H 30m", "1H 30m", "01-01T01:30"],
  ["1 h 30 m", "1 h 30 m", "01-01T01:30"],
])("%s is read as people mean it", (typed, text, first) => {
  expect(parseSchedule(typed, "UTC").text).toBe(text);
  expect(timesAfter(typed, "2027-01-01T00:00Z")[0]).toBe(first);
});

test.each([
  ["61 * * * *", 'minute is "61", which is out of range'],
  ["0 9 * * Monday", 'weekday is "Monday"'],
  ["* * * *", "4 of 5 fields"],
  ["9:30 * * * *", "colon"],
  ["*/0 * * * *", "stepping: 0"],
  ["@reboot", "on-start"],
  ["@often", "@hourly"],
  ["daily", "not a schedule"],
  ["500ms", "from 1s"],
  ["* ".repeat(300), "at most 500"],
])("bad schedule %# is refused with the cause", (typed, cause) => {
  expect(() => parseSchedule(typed, "UTC")).toThrow(cause);
});

test("a zone is taken in any letter case, and keeps its name", () => {
  const typed = ["", " utc", "america/new york", "Asia/Kolkata"];
  expect(typed.map(checkTimeZone)).toEqual(["UTC", "UTC", "America/New_York", "Asia/Kolkata"]);
  expect(() => checkTimeZone("Paris")).toThrow('"Paris" is not a time zone');
});
