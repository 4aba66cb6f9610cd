// Checks a request for a job, and turns it into the job's first record.
import { basename } from "node:path";
import { NetclodeError } from "#lib/base/errors.js";
import { printable } from "#lib/base/printable.js";
import { formatBytes } from "#lib/base/units.js";
import { randomId } from "#lib/host/random-id.js";
import { KIB } from "#proto/limits.js";
import type { RunJobRequest } from "#proto/netclode/v1/job_pb.js";
import { type CommandRequest, checkCommand } from "../exec/start-command.js";
import type { Environment } from "../processes/environment.js";
import { JOB_FORMAT, type JobRecord } from "./job-record.js";
import { checkTimeZone, parseSchedule } from "./schedule.js";

/** A name is also that of the job's folder. */
const NAME_FORM = /^[a-z\d][\w.-]{0,62}$/i;
const MAX_REQUEST_ID_LENGTH = 128;
/** Room for a long prompt, and a little less than Linux allows for one argument. */
const MAX_COMMAND_BYTES = 120 * KIB;
/** What each argument and variable counts for besides its text, so that empty ones are bounded too. */
const WORD_OVERHEAD_BYTES = 4;

/** `isFree` says whether a generated name may be used. */
export function newJobRecord(
  request: RunJobRequest,
  environment: Environment,
  isFree: (name: string) => boolean,
): JobRecord {
  const { requestId, argv, cwd, env, timeoutMs } = request;
  if (requestId.length > MAX_REQUEST_ID_LENGTH)
    throw new NetclodeError("invalid", `A request id may have at most ${MAX_REQUEST_ID_LENGTH} characters.`);
  if (commandBytes(request) > MAX_COMMAND_BYTES) {
    const limit = formatBytes(MAX_COMMAND_BYTES);
    throw new NetclodeError("limit", `A job's arguments and variables may take ${limit}. Put large data in a file.`);
  }
  checkCommand(request, environment);
  const createdAt = Date.now();
  return {
    version: JOB_FORMAT,
    id: randomId(),
    requestId,
    name: request.name ? checkName(request.name) : generateName(argv[0] ?? "", isFree),
    argv,
    cwd,
    env,
    timeoutMs,
    ...timesOf(request, createdAt),
    createdAt,
    runs: 0,
    running: null,
    lastRun: null,
    outputBytes: 0,
    result: null,
    noticeIds: {},
  };
}

export function commandBytes({ argv, cwd, env }: CommandRequest): number {
  const words = [...argv, cwd, ...Object.entries(env).flat()];
  return words.reduce((sum, word) => sum + Buffer.byteLength(word) + WORD_OVERHEAD_BYTES, 0);
}

function timesOf(request: RunJobRequest, now: number): Pick<JobRecord, "every" | "timeZone" | "nextAt"> {
  const { every, delaySeconds } = request;
  const timeZone = every || delaySeconds !== undefined || request.timeZone ? checkTimeZone(request.timeZone) : "";
  const afterDelay = now + (delaySeconds ?? 0) * 1000;
  if (!every) return { every, timeZone, nextAt: afterDelay };
  const schedule = parseSchedule(every, timeZone);
  const firstAt = schedule.next(now, now);
  if (firstAt === null)
    throw new NetclodeError("invalid", `The cron line "${schedule.text}" names a date that never comes.`);
  return { every: schedule.text, timeZone, nextAt: delaySeconds === undefined ? firstAt : afterDelay };
}

function checkName(typed: string): string {
  const name = typed.trim();
  if (NAME_FORM.test(name)) return name;
  const rule = "Use up to 63 of a-z, digits, dots, dashes and underscores, and start with a letter or a digit.";
  throw new NetclodeError("invalid", `"${printable(typed, 80)}" cannot be a job's name. ${rule}`);
}

/** The program's name and a number, such as "make-1". */
function generateName(program: string, isFree: (name: string) => boolean): string {
  const stem = /[a-z\d][\w-]{0,31}/i.exec(basename(program))?.[0] ?? "job";
  let number = 1;
  while (!isFree(`${stem}-${number}`)) {
    number++;
  }
  return `${stem}-${number}`;
}
