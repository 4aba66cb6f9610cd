// The arguments and results that several tools share.
import * as z from "zod";
import type { Activity, Session } from "#clients/sdk/api.js";
import { ACTIVITY_STATES } from "#lib/activity/activity.js";
import { KIB, MIB } from "#proto/limits.js";
import { shorten } from "../bounds/lists.js";

/** Many MCP clients give up on a call after a minute. */
const DEFAULT_TIMEOUT_SECONDS = 50;
const MAX_TIMEOUT_SECONDS = 3600;
const DEFAULT_TEXT_BYTES = 32 * KIB;
const MAX_TEXT_BYTES = 256 * KIB;
/** Enough for a few characters of any width, so that each page gets further. */
const MIN_TEXT_BYTES = 16;
/** A job's command may take 120 KiB, together with its variables. */
const MAX_COMMAND_LENGTH = 100 * KIB;
/** Even if JSON must escape every character, this fits in a request. */
const MAX_CONTENT_LENGTH = MIB;

export const INPUT = {
  session: z.string().min(1).describe("The session's name or id."),
  terminal: z.string().optional().describe('The terminal\'s name. Default: "main".'),
  // A fork's source is written as SESSION@SNAPSHOT, where a slash or an @ would change which session is meant.
  snapshot: z.string().regex(/^[^@/]+$/, "A snapshot's name is not empty, and has no slash or @"),
  command: z.string().min(1).max(MAX_COMMAND_LENGTH).describe("A command line for `bash -c`."),
  content: z.string().max(MAX_CONTENT_LENGTH),
  cwd: z.string().optional().describe("The folder to run in. Default: the project's, or else the workspace."),
  env: z.record(z.string(), z.string()).optional().describe("Environment variables to add."),
  timeoutSeconds: z
    .number()
    .positive()
    .max(MAX_TIMEOUT_SECONDS)
    .default(DEFAULT_TIMEOUT_SECONDS)
    .describe("When to give up. Your own client may have a shorter limit on a call."),
  maxBytes: z.int().min(MIN_TEXT_BYTES).max(MAX_TEXT_BYTES).default(DEFAULT_TEXT_BYTES).describe("The most to return."),
  byteOffset: z.int().min(0).default(0).describe("The byte to start at, such as the `nextOffset` of an earlier call."),
  itemOffset: z.int().min(0).default(0).describe("How many to skip, such as the `nextOffset` of an earlier call."),
};

const activity = z.object({
  state: z.enum(ACTIVITY_STATES),
  kind: z.string().nullable().describe("permission, question, auth or network if it is blocked, or job for a job."),
  message: z.string(),
  app: z.string().nullable().describe("The program's or the job's name."),
  terminal: z.string().nullable(),
  since: z.string(),
});

export const OUTPUT = {
  activity,
  session: z.object({
    id: z.string(),
    name: z.string(),
    owner: z.string(),
    status: z.string().describe("starting, ready, pausing, paused or error."),
    statusReason: z.string().describe("Why it has that status, or what went wrong as it started, such as a clone."),
    fenced: z.boolean().describe("Whether it reaches only the hosts that the user has allowed."),
    activities: z.array(activity).describe("What its terminals and jobs are doing, most urgent first."),
  }),
  nextOffset: z.int().nullable().describe("Null if this is all. Otherwise it was cut: pass this as `offset` for more."),
  warnings: z.array(z.string()),
};

export function describeActivity(activity: Activity): Activity {
  return { ...activity, message: shorten(activity.message) };
}

export function describeSession(session: Session): z.input<typeof OUTPUT.session> {
  const { id, name, owner, status, statusReason, fenced, activities } = session;
  return {
    id,
    name,
    owner,
    status,
    statusReason: shorten(statusReason, 1000),
    fenced,
    activities: activities.map(describeActivity),
  };
}

export function shellArgv(command: string): string[] {
  return ["bash", "-c", command];
}
