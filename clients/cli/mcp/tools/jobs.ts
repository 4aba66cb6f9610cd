// The tools for jobs, which are commands that go on without a call being open.
import * as z from "zod";
import type { Job } from "#clients/sdk/api.js";
import { hasReason } from "#lib/base/errors.js";
import { withTimeout } from "#lib/base/waiting.js";
import { RangeKeeper, TailKeeper } from "../bounds/excerpts.js";
import { collectWarnings, pageOf, shorten } from "../bounds/lists.js";
import { textOf } from "../bounds/text.js";
import { defineTool, MARKS } from "../tool.js";
import { INPUT, OUTPUT, shellArgv } from "./fields.js";

const ONE_JOB = { session: INPUT.session, job: z.string().min(1).describe("The job's name.") };

const JOB = z.object({
  name: z.string(),
  command: z.string().describe("The start of its command line."),
  status: z.string().describe("scheduled, running, exited, or interrupted by a pause."),
  code: z.int().nullable().describe("The exit code, once there is one."),
  outcome: z.string().nullable().describe("exited, timed-out, stopped or interrupted, once it has ended."),
  startedAt: z.string().nullable(),
  endedAt: z.string().nullable(),
  outputBytes: z.int().describe("How much it has written in all."),
});

function describeJob({ name, argv, status, code, outcome, startedAt, endedAt, outputBytes }: Job): z.input<typeof JOB> {
  return { name, command: shorten(argv.join(" ")), status, code, outcome, startedAt, endedAt, outputBytes };
}

const runJob = defineTool({
  name: "run_job",
  description:
    "Starts a command in a session, and returns at once. It goes on without you, and its output goes to a log. " +
    "Follow it with wait_for_job and read_job_log.",
  annotations: MARKS.runsPrograms,
  input: {
    session: INPUT.session,
    command: INPUT.command,
    name: z.string().optional().describe("What to call it. A job of that name that has ended is replaced."),
    cwd: INPUT.cwd,
    env: INPUT.env,
    timeoutSeconds: z.number().positive().optional().describe("Ends the job after this long. Default: no limit."),
  },
  output: { job: JOB },
  async run({ session, command, timeoutSeconds = 0, ...options }, { client, reach, signal }) {
    const found = await reach.find(session, signal);
    const job = await client.jobs.run(found, shellArgv(command), {
      ...options,
      timeout: timeoutSeconds * 1000,
      signal,
    });
    return { job: describeJob(job) };
  },
});

const listJobs = defineTool({
  name: "list_jobs",
  description: "Lists a session's jobs, oldest first.",
  annotations: MARKS.reads,
  input: { session: INPUT.session, offset: INPUT.itemOffset },
  output: { jobs: z.array(JOB), nextOffset: OUTPUT.nextOffset, warnings: OUTPUT.warnings },
  async run({ session, offset }, { client, reach, signal }) {
    const { warnings, onWarning } = collectWarnings();
    const found = await reach.findRunning(session, signal);
    const jobs = await client.jobs.list(found, { keepPaused: true, onWarning, signal });
    const { items, nextOffset } = pageOf(jobs.map(describeJob), offset);
    return { jobs: items, nextOffset, warnings };
  },
});

const readJobLog = defineTool({
  name: "read_job_log",
  description:
    "Reads a part of a job's output, by default the end. A log keeps the last 16 MiB. Reading it marks the job's " +
    "result as seen, so that `wait` no longer returns for it.",
  annotations: MARKS.addsOnce,
  input: {
    ...ONE_JOB,
    offset: z.int().min(0).optional().describe("The byte to start at, such as 0 or an earlier `nextOffset`."),
    maxBytes: INPUT.maxBytes,
  },
  output: {
    job: JOB,
    text: z.string().describe("Its stdout and stderr together. Bytes that are not UTF-8 become U+FFFD."),
    offset: z.int().describe("Where `text` starts. It is later than you asked if the log has dropped that part."),
    nextOffset: z.int().nullable().describe("Pass this as `offset` for what follows. Null if nothing ever will."),
  },
  async run({ session, job: name, offset, maxBytes }, { client, reach, signal }) {
    const keeper = offset === undefined ? new TailKeeper(maxBytes) : new RangeKeeper(offset, maxBytes);
    const { job } = await client.jobs.logs(await reach.find(session, signal), name, {
      onOutput: (data) => keeper.add(data),
      onDropped: (bytes) => keeper.skip(bytes),
      signal,
    });
    const excerpt = keeper.excerpt();
    const hasMore = excerpt.hasMore || job.status === "running" || job.status === "scheduled";
    const part = textOf({ ...excerpt, hasMore });
    return { job: describeJob(job), text: part.text, offset: part.offset, nextOffset: hasMore ? part.end : null };
  },
});

const waitForJob = defineTool({
  name: "wait_for_job",
  description: "Waits until a job has ended, and marks its result as seen. Giving up does not stop the job.",
  annotations: MARKS.addsOnce,
  input: { ...ONE_JOB, timeoutSeconds: INPUT.timeoutSeconds },
  output: { timedOut: z.boolean().describe("If true, it has not ended. Call again to go on waiting."), job: JOB },
  async run({ session, job: name, timeoutSeconds }, { client, reach, signal, onProgress }) {
    const found = await reach.find(session, signal);
    let latest: Job | undefined;
    const onJob = (job: Job): void => {
      latest = job;
    };
    const limits = {
      signal,
      onSlow: () => onProgress(`Waiting for job ${name}`),
      timeoutMs: timeoutSeconds * 1000,
      timeoutMessage: `Session ${found.name} did not answer in time.`,
    };
    try {
      const job = await withTimeout(limits, (limited) => client.jobs.wait(found, name, { onJob, signal: limited }));
      return { timedOut: false, job: describeJob(job) };
    } catch (error) {
      if (latest && hasReason(error, "timeout")) return { timedOut: true, job: describeJob(latest) };
      throw error;
    }
  },
});

const stopJob = defineTool({
  name: "stop_job",
  description: "Ends a job, with every process that it started. Its log stays.",
  annotations: MARKS.destroysOnce,
  input: ONE_JOB,
  output: { job: JOB },
  async run({ session, job }, { client, reach, signal }) {
    return { job: describeJob(await client.jobs.stop(await reach.find(session, signal), job, { signal })) };
  },
});

const deleteJob = defineTool({
  name: "delete_job",
  description: "Stops a job, and removes it with its log. A session keeps up to 200 jobs, and removes none by itself.",
  annotations: MARKS.destroysOnce,
  input: ONE_JOB,
  output: { deleted: z.string().describe("The job's name.") },
  async run({ session, job }, { client, reach, signal }) {
    await client.jobs.delete(await reach.find(session, signal), job, { signal });
    return { deleted: job };
  },
});

export const JOB_TOOLS = [runJob, listJobs, readJobLog, waitForJob, stopJob, deleteJob];
