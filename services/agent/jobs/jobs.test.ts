// Jobs with real processes and files, seen from the activity board.
import { cpSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { create } from "@bufbuild/protobuf";
import { expect, onTestFinished, test, vi } from "vitest";
import { createLogger } from "#lib/host/logger.js";
import { packagePath } from "#lib/host/package-path.js";
import { RunJobRequestSchema } from "#proto/netclode/v1/job_pb.js";
import { ActivityBoard } from "../activity/activity-board.js";
import { Environment } from "../processes/environment.js";
import { Jobs } from "./jobs.js";

const DAY_MS = 86_400_000;

function newHome() {
  const home = mkdtempSync(join(tmpdir(), "ncl-jobs-"));
  onTestFinished(() => rmSync(home, { recursive: true }));
  return home;
}

/** As an agent does at its start. */
function boot(home = newHome()) {
  const board = new ActivityBoard(() => {});
  const jobs = new Jobs(new Environment(home), board, createLogger("silent"));
  onTestFinished(() => jobs.stop());
  jobs.start();
  const run = (name: string, script: string, more = {}) =>
    jobs.run(create(RunJobRequestSchema, { name, argv: ["sh", "-c", script], ...more }));
  const shown = (name: string) => board.list().find(({ app }) => app === name);
  return { home, jobs, run, shown };
}

const ended = (job, runs = 1) => expect.poll(() => job.endedRuns).toBeGreaterThanOrEqual(runs);
const AN_ID = expect.stringMatching(/^\w{12}$/);

test("a result notifies, and is the same after a pause, which itself notifies nobody", async () => {
  const { home, jobs, run, shown } = boot();
  await ended(await run("build", "exit 2"));
  await run("long", "sleep 600");
  const result = shown("build");
  expect(result).toMatchObject({ state: "error", kind: "job", message: "Job build exited with 2", noticeId: AN_ID });
  expect(shown("long")).toMatchObject({ state: "working", noticeId: "" });
  await jobs.stop();
  const next = boot(home);
  expect(next.shown("build")).toEqual(result);
  expect(next.shown("long")).toMatchObject({ state: "error", message: "Job long was interrupted", noticeId: "" });
});

test("a watched job notifies only if its watcher leaves without seeing the result", async () => {
  const { run, shown } = boot();
  const watched = async (name: string) => {
    const job = await run(name, "true");
    const unwatch = job.watch(() => {});
    await ended(job);
    expect(shown(name)).toMatchObject({ state: "done", noticeId: "" });
    return { job, unwatch };
  };
  const seen = await watched("seen");
  await seen.job.markSeen(1);
  seen.unwatch();
  expect(shown("seen")).toBeUndefined();
  (await watched("lost")).unwatch();
  expect(shown("lost")).toMatchObject({ state: "done", noticeId: AN_ID });
});

test("a schedule notifies once until someone looks, and leaves no result when it is stopped", async () => {
  const { jobs, run, shown } = boot();
  const job = await run("tick", "exit 1", { every: "1s", delaySeconds: 0 });
  await ended(job);
  const first = shown("tick");
  await ended(job, 2);
  await job.markSeen(1);
  expect(shown("tick")).toEqual({ ...first, noticeId: AN_ID });
  expect(shown("tick").noticeId).toBe(first.noticeId);
  await job.markSeen(job.endedRuns);
  await expect.poll(() => shown("tick")?.state).toBe("error");
  expect([first.noticeId, ""]).not.toContain(shown("tick").noticeId);
  await jobs.stopJob("tick");
  expect(shown("tick")).toBeUndefined();
  expect(jobs.nextRunAt()).toBeUndefined();
});

test("a far time waits, and after a long sleep the missed times run once, within a minute", async () => {
  vi.useFakeTimers({ toFake: ["Date", "setTimeout", "clearTimeout"] });
  onTestFinished(() => vi.useRealTimers());
  const { jobs, run } = boot();
  const job = await run("rare", "true", { every: "30d" });
  vi.advanceTimersByTime(DAY_MS);
  expect(job.record.runs).toBe(0);
  // During a sleep the clock moves, and the timers do not.
  vi.setSystemTime(Date.now() + 100 * DAY_MS);
  vi.advanceTimersByTime(60_000);
  expect(job.record.runs).toBe(1);
  expect(jobs.nextRunAt()).toBe(Date.now() + 30 * DAY_MS);
  vi.useRealTimers();
  await ended(job);
  expect(job.record.runs).toBe(1);
});

test("format 1 opens: a result with its log, a run that a crash cut, and a missed time", async () => {
  const home = newHome();
  cpSync(packagePath("tests/fixtures/jobs-1"), join(home, ".netclode/jobs"), { recursive: true });
  const { jobs, shown } = boot(home);
  expect(shown("Build")).toMatchObject({ state: "error", since: 1767603605000, noticeId: "n3vh8srt5e2a" });
  const { log } = await jobs.find("build");
  expect(await log.read(0, log.end)).toMatchObject({ droppedBytes: 100, data: Buffer.from("make: *** Error 2\n") });
  expect(await log.read(118, log.end)).toMatchObject({ droppedBytes: 12, nextOffset: 130 });

  expect((await jobs.find("cut")).record.lastRun).toMatchObject({ outcome: "interrupted", code: null });
  expect(shown("cut")).toMatchObject({ state: "error", noticeId: AN_ID });

  const report = await jobs.find("report");
  await ended(report);
  expect(`${(await report.log.read(0, report.log.end)).data}`).toBe("hello\n");
  expect(jobs.nextRunAt()).toBeGreaterThan(Date.now());
});

test.each([
  ['{"version":2}', "has format 2"],
  ['{"version":1', "is damaged"],
])("the record %s is reported and kept, and other jobs run", async (contents, cause) => {
  const home = newHome();
  const folder = join(home, ".netclode/jobs/odd");
  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, "job.json"), contents);
  const { jobs, run } = boot(home);
  expect(jobs.warnings()).toEqual([expect.stringContaining(cause)]);
  await expect(run("odd", "true")).rejects.toThrow(cause);
  await expect(jobs.delete("odd")).rejects.toThrow(cause);
  await ended(await run("other", "true"));
  expect(readFileSync(join(folder, "job.json"), "utf8")).toBe(contents);
  rmSync(folder, { recursive: true });
  await ended(await run("odd", "true"));
});
