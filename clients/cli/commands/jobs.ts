// netclode jobs: runs commands that need no client, now or on a schedule.
//
// Each command starts with a session, which may be left out inside one. Whether it was is told by the number of words,
// and for `run` by the place of `--`. So a name never changes its meaning with where the command is run.
import { isAbsolute, resolve } from "node:path";
import { type Argument, type Command, InvalidArgumentError } from "commander";
import type { Jobs, WaitForJobOptions } from "#clients/sdk/api.js";
import { hasReason } from "#lib/base/errors.js";
import { formatBytes, formatDuration } from "#lib/base/units.js";
import { MAX_EXEC_TIMEOUT_MS, TIMED_OUT_CODE } from "#proto/limits.js";
import { writerTo } from "../console/byte-writer.js";
import { jobTable, nextRunText, outcomeText } from "../console/job-text.js";
import { note, print, printJson, printTable, warn } from "../console/output.js";
import { examples } from "./shared/help-examples.js";
import { collectVariables, parseCount, parseDurationOption } from "./shared/option-parsers.js";
import { type SessionAccess, withOwnSession } from "./shared/own-session.js";

/** The exit code of `wait` for a job that has none of its own. */
const NO_RESULT_CODE = 125;

interface Flags {
  name?: string;
  cwd?: string;
  env?: Record<string, string>;
  timeout?: number;
  every?: string;
  tz?: string;
  in?: number;
  follow?: boolean;
  tail?: number;
  lastRun?: boolean;
  ended?: boolean;
  json?: boolean;
}

/** What a command works with. `session` is empty for the session that it runs inside. */
interface Call {
  jobs: Jobs;
  session: string;
  /** The words after the session: a job's name, or a command. */
  words: string[];
  flags: Flags;
  signal: AbortSignal;
}

export function addJobs(program: Command, access: SessionAccess): void {
  const exampleSession = access.isOwnOnly ? "" : " api";
  const jobsExamples = (name: string, ...lines: string[]): string =>
    examples(...lines.map((line) => `jobs ${name}${exampleSession} ${line}`.trim()));
  const visibleArguments = ({ registeredArguments }: Command): Argument[] =>
    registeredArguments.slice(access.isOwnOnly ? 1 : 0);
  const jobs = program
    .command("jobs")
    .description("run commands that need no client, now or on a schedule")
    .configureHelp({ ...program.configureHelp(), subcommandTerm: termOf, visibleArguments })
    .addHelpText("after", jobsExamples("run", "--name build -- make", "--every '0 9 * * mon-fri' -- ./report"));

  const add = (name: string, description: string, usage: string, ...lines: string[]): Command =>
    jobs
      .command(name)
      .description(description)
      .usage(`[options]${access.isOwnOnly ? "" : " <session>"} ${usage}`.trim())
      .argument("[session]", "a name, an id or a prefix of one; inside a session, leave it out for that one")
      .addHelpText("after", jobsExamples(name, ...lines));
  const addForOneJob = (name: string, description: string, ...lines: string[]): Command =>
    add(name, description, "<job>", ...lines).argument("[job]", "the job's name");

  /** `countWords` says how many of the command's last arguments are not the session. */
  const action =
    (countWords: (command: Command) => number, perform: (call: Call) => Promise<void>) =>
    (...parameters: unknown[]): Promise<void> => {
      const command = parameters.at(-1) as Command;
      const [named, ...extra] = command.args.slice(0, command.args.length - countWords(command));
      if (extra.length > 0) command.error(`error: too many arguments for '${command.name()}'`);
      const hasSession = named !== undefined;
      const session = named ?? "";
      const call = { session, words: command.args.slice(hasSession ? 1 : 0), flags: command.opts<Flags>() };
      if (hasSession) return access.withNamed(command, session, (jobs, signal) => perform({ ...call, jobs, signal }));
      const socket = command.optsWithGlobals().url ? undefined : access.ownSocket();
      if (!socket) refuseAsIncomplete(command);
      return withOwnSession(socket, ({ jobs }, signal) => perform({ ...call, jobs, signal }));
    };

  add(
    "run",
    "start or schedule a command, and print the job's name",
    "-- <command...>",
    "--name build -- make -j8",
    "--every 15m -- git fetch",
    "--every '0 9 * * mon-fri' --tz Europe/Paris -- ./report",
    "--in 2h -- sh -c './check-deploy || netclode notify Broken'",
  )
    .argument("[command...]", "a program and its arguments, which no shell reads")
    .option("--name <name>", "what to call it; this replaces a job of that name that has ended")
    .option("--cwd <dir>", "where to run it (default: the workspace, or inside a session the current folder)")
    .option("--env <K=V>", "set a variable (repeatable)", collectVariables)
    .option("--timeout <duration>", "end each run after this long, such as 90s, with code 124", parseDurationOption)
    .option("--every <schedule>", "repeat it: a duration such as 15m, or a cron line in quotes")
    .option("--tz <zone>", "the schedule's time zone, such as Europe/Paris (default: this machine's)")
    .option("--in <duration>", "wait this long before the first run", parseDurationOption)
    .option("--json", "print the job as JSON")
    .showHelpAfterError(`Put -- before the command, as in: netclode jobs run${exampleSession} -- ls -l`)
    .action(action(countCommandWords, run));

  add("list", "list the jobs, oldest first", "", "", "--json")
    .alias("ls")
    .option("--json", "print an array of {name, argv, status, code, startedAt, endedAt, nextAt, ...}")
    .action(action(() => 0, list));

  addForOneJob("logs", "print a job's output", "build", "build --follow --tail 20")
    .option("-f, --follow", "go on until the job has ended, through broken connections")
    .option("--tail <lines>", "start this many lines before the end", parseCount)
    .option("--last-run", "leave out the output of a schedule's earlier runs")
    .action(action(countJobName, logs));

  addForOneJob("wait", "wait for a job, or a schedule's present or next run, and exit with its code", "build")
    .option("--timeout <duration>", "give up after this long, and exit with 124; the job goes on", parseWaitTimeout)
    .option("--json", "print the job as JSON")
    .action(action(countJobName, wait));

  addForOneJob("stop", "end a job and cancel its schedule, but keep its log", "build")
    .option("--json", "print the job as JSON")
    .action(action(countJobName, stop));

  addForOneJob("delete", "stop a job, and remove it with its log", "build", "--ended")
    .alias("rm")
    .option("--ended", "in place of a name: every job that has ended and will not run again")
    .action(action((command) => (command.opts<Flags>().ended ? 0 : countJobName(command)), remove));
}

/** Commander would show each argument as optional. */
function termOf(command: Command): string {
  return `${[command.name(), ...command.aliases()].join("|")} ${command.usage()}`;
}

function refuseAsIncomplete(command: Command): never {
  command.error(`error: missing an argument. Usage: netclode jobs ${command.name()} ${command.usage()}`);
}

function countJobName(command: Command): number {
  if (command.args.length === 0) refuseAsIncomplete(command);
  return 1;
}

/** Commander drops the `--`, so it is looked for in the command line itself. Without one, the session comes first. */
function countCommandWords(command: Command): number {
  const dashes = process.argv.indexOf("--");
  const count = dashes < 0 ? command.args.length - 1 : process.argv.length - dashes - 1;
  if (count <= 0) command.error("error: missing the command to run");
  // The shell splits a cron line that is not in quotes, and its parts would run as a command.
  if (command.args.length - count > 1)
    command.error("error: too many arguments before --. Put quotes around a value with spaces, such as a cron line.");
  return count;
}

function parseWaitTimeout(text: string): number {
  const ms = parseDurationOption(text);
  if (ms > MAX_EXEC_TIMEOUT_MS) throw new InvalidArgumentError("A time-out may be at most 24 days.");
  return ms;
}

async function run({ jobs, session, words, flags, signal }: Call): Promise<void> {
  const { name, env, timeout, every, tz: timeZone, in: delay } = flags;
  const cwd = session ? flags.cwd : folderFromHere(flags.cwd);
  const job = await jobs.run(session, words, { name, cwd, env, timeout, every, timeZone, delay, signal });
  if (flags.json) {
    printJson(job);
    return;
  }
  print(job.name);
  if (job.nextAt) note(`Next run: ${nextRunText(job.nextAt, job.timeZone)}.`);
}

/** Inside a session, a folder means what it does to any other command there. */
function folderFromHere(cwd = "."): string {
  return isAbsolute(cwd) || /^~(\/|$)/.test(cwd) ? cwd : resolve(cwd);
}

async function list({ jobs, session, flags, signal }: Call): Promise<void> {
  const found = await jobs.list(session, { onWarning: warn, signal });
  if (flags.json) printJson(found);
  else if (found.length === 0) note("There are no jobs. `netclode jobs run` starts one.");
  else printTable(jobTable(found));
}

async function logs({ jobs, session, words: [name = ""], flags, signal }: Call): Promise<void> {
  const { follow, tail, lastRun } = flags;
  const { job } = await jobs.logs(session, name, {
    ...{ follow, tail, lastRun, signal },
    ...connectionNotes(),
    onOutput: writerTo(process.stdout),
    onDropped: (bytes) =>
      warn(`${formatBytes(bytes)} of output (${bytes} bytes) was dropped here, because the log or the disk was full.`),
  });
  // Reading the log clears the job's result, so a person must not miss a failure.
  const outcome = outcomeText(job);
  if (outcome && job.code !== 0 && process.stderr.isTTY) warn(outcome);
}

async function wait({ jobs, session, words: [name = ""], flags, signal }: Call): Promise<void> {
  const limit = flags.timeout ? AbortSignal.timeout(flags.timeout) : undefined;
  try {
    const job = await jobs.wait(session, name, {
      ...connectionNotes(),
      signal: limit ? AbortSignal.any([signal, limit]) : signal,
    });
    if (flags.json) printJson(job);
    if (job.outcome !== "exited") warn(outcomeText(job) ?? `Job ${job.name} ended in a way that is not known here.`);
    const code = job.code ?? NO_RESULT_CODE;
    // The sandbox is untrusted, and only the low byte of a code reaches the caller.
    process.exitCode = code >= 0 && code <= 255 ? code : 255;
  } catch (error) {
    if (!limit?.aborted || !hasReason(error, "timeout")) throw error;
    warn(`Gave up after ${formatDuration(flags.timeout ?? 0)}, as --timeout asked. The job was not stopped.`);
    process.exitCode = TIMED_OUT_CODE;
  }
}

async function stop({ jobs, session, words: [name = ""], flags, signal }: Call): Promise<void> {
  const job = await jobs.stop(session, name, { signal });
  if (flags.json) printJson(job);
}

async function remove({ jobs, session, words: [name = ""], flags, signal }: Call): Promise<void> {
  if (!flags.ended) return jobs.delete(session, name, { signal });
  for (const job of await jobs.list(session, { onWarning: warn, signal })) {
    if (job.status !== "exited" && job.status !== "interrupted") continue;
    await jobs.delete(session, job.name, { keepPaused: true, signal });
    print(job.name);
  }
}

/** Says once for each outage that it has begun, and that it is over. */
function connectionNotes(): Pick<WaitForJobOptions, "onDisconnect" | "onJob"> {
  let isDown = false;
  return {
    onDisconnect(error) {
      if (!isDown) warn(`Reconnecting. ${error.message}`);
      isDown = true;
    },
    onJob() {
      if (isDown) warn("Connected again.");
      isDown = false;
    },
  };
}
