// ~/.netclode/jobs/NAME/job.json: what the agent remembers of a job from one start to the next.
import { existsSync, statSync } from "node:fs";
import { mkdir, open, rename } from "node:fs/promises";
import { join } from "node:path";
import * as v from "valibot";
import { replaceFile } from "#lib/host/atomic-file.js";
import { isDiskFull } from "#lib/host/disk-full.js";
import { readStoredJson, requirePlainFile } from "#lib/host/stored-json.js";
import { KIB, MAX_TIME_MS, MIB } from "#proto/limits.js";

export const JOB_FORMAT = 1;
/** The largest command takes less, even if JSON escapes its every character. */
const MAX_RECORD_BYTES = MIB;
/** More than a record grows by while its job runs. */
const SPARE_ROOM_BYTES = KIB;

const upTo = (most: number) => v.pipe(v.number(), v.integer(), v.minValue(0), v.maxValue(most));
/** In milliseconds since the epoch. */
const Time = upTo(MAX_TIME_MS);
const Uint32 = upTo(2 ** 32 - 1);
const Bytes = upTo(Number.MAX_SAFE_INTEGER);

/** `offset` is where the run's output starts in the log. */
const StartedRun = v.object({ startedAt: Time, offset: Bytes });
const EndedRun = v.object({
  ...StartedRun.entries,
  endedAt: Time,
  code: v.nullable(upTo(255)),
  outcome: v.picklist(["exited", "timed-out", "stopped", "interrupted"]),
});

const Stored = v.object({
  version: v.literal(JOB_FORMAT),
  id: v.pipe(v.string(), v.regex(/^\w+$/)),
  requestId: v.string(),
  name: v.string(),
  argv: v.array(v.string()),
  cwd: v.string(),
  env: v.record(v.string(), v.string()),
  timeoutMs: Uint32,
  /** Empty for a job that runs once. */
  every: v.string(),
  timeZone: v.string(),
  createdAt: Time,
  nextAt: v.nullable(Time),
  /** How many runs have started. */
  runs: Uint32,
  /** If an agent finds this set when it starts, the agent before it died during the run. */
  running: v.nullable(StartedRun),
  lastRun: v.nullable(EndedRun),
  /** As of the last save. The log's files tell the same, unless the last output could not be written. */
  outputBytes: Bytes,
  /** The result that the user has not seen. */
  result: v.nullable(
    v.object({ state: v.picklist(["done", "error"]), message: v.string(), since: Time, noticeId: v.string() }),
  ),
  /** The notices that have been given since the user last looked. A later result of the same state reuses the id. */
  noticeIds: v.object({ done: v.optional(v.string()), error: v.optional(v.string()) }),
});

export type JobRecord = v.InferOutput<typeof Stored>;
export type EndedRun = v.InferOutput<typeof EndedRun>;

/** Undefined if the folder has no record. Throws for a damaged or newer one, which must be left as it is. */
export function readJobRecord(folder: string): JobRecord | undefined {
  const path = join(folder, "job.json");
  requirePlainFile(path, MAX_RECORD_BYTES);
  return readStoredJson(path, JOB_FORMAT, Stored);
}

/**
 * A job may well fill the disk, and its exit code must still be stored. So a spare file is kept beside the record. On a
 * full disk it is overwritten in place, which takes no new space, and then becomes the record.
 */
export async function writeJobRecord(folder: string, record: JobRecord): Promise<void> {
  const path = join(folder, "job.json");
  const spare = join(folder, "spare");
  const contents = Buffer.from(`${JSON.stringify(record)}\n`);
  await mkdir(folder, { recursive: true, mode: 0o700 });
  try {
    await replaceFile(path, contents);
  } catch (error) {
    if (!isDiskFull(error) || !existsSync(spare)) throw error;
    await overwrite(spare, contents);
    await rename(spare, path);
  }
  const spareBytes = statSync(spare, { throwIfNoEntry: false })?.size ?? 0;
  if (spareBytes >= contents.length + SPARE_ROOM_BYTES / 2) return;
  // The record is stored. If there is no room for a spare, the next save tries again.
  await replaceFile(spare, Buffer.alloc(contents.length + SPARE_ROOM_BYTES, " ")).catch(() => {});
}

async function overwrite(path: string, contents: Buffer): Promise<void> {
  const file = await open(path, "r+");
  try {
    await file.writeFile(contents);
    await file.truncate(contents.length);
    await file.datasync();
  } finally {
    await file.close();
  }
}
