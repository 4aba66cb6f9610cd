// One local session on disk. Only `home` is inside the sandbox, and the host opens nothing in it.
//
//   sessions/ID/record.json   what the session is
//   sessions/ID/agent.json    the process that runs it, while one does
//   sessions/ID/agent.log
//   sessions/ID/home/
import { execFile } from "node:child_process";
import { mkdir, readdir, rename, rm } from "node:fs/promises";
import { join } from "node:path";
import { promisify } from "node:util";
import * as v from "valibot";
import { replaceFile } from "../../../../proto/node/atomic-file.js";
import { readStoredJson } from "../../../../proto/node/stored-json.js";

const FORMAT = 1;

const RecordFile = v.object({
  version: v.literal(FORMAT),
  name: v.string(),
  owner: v.string(),
  requestId: v.string(),
  createdAt: v.pipe(v.string(), v.isoTimestamp()),
  // Pairs, since a schema's record would drop a variable named "constructor".
  env: v.array(v.tuple([v.string(), v.string()])),
  repos: v.array(v.string()),
  keepAwakeUntil: v.optional(v.pipe(v.string(), v.isoTimestamp())),
  pauseReason: v.optional(v.string()),
});

const AgentFile = v.object({
  version: v.literal(FORMAT),
  pid: v.pipe(v.number(), v.integer(), v.minValue(2)),
  started: v.string(),
  isolated: v.boolean(),
  /** Set once the agent has its setup. */
  warning: v.optional(v.string()),
});

export type SessionRecord = Omit<v.InferOutput<typeof RecordFile>, "version">;
export type AgentRecord = Omit<v.InferOutput<typeof AgentFile>, "version">;

export class SessionFolder {
  readonly path: string;
  readonly home: string;
  readonly logFile: string;
  /** A folder is built and deleted under this name, so that a crash never leaves half a session. */
  private readonly scratch: string;

  constructor(
    stateDir: string,
    readonly id: string,
  ) {
    this.path = join(stateDir, "sessions", id);
    this.home = join(this.path, "home");
    this.logFile = join(this.path, "agent.log");
    this.scratch = join(stateDir, "scratch", id);
  }

  /** Every session in the state folder. It also clears what a crash left half made or half deleted. */
  static async all(stateDir: string): Promise<SessionFolder[]> {
    await removeTree(join(stateDir, "scratch")).catch(() => {});
    for (const name of ["sessions", "scratch"]) await mkdir(join(stateDir, name), { recursive: true, mode: 0o700 });
    const ids = (await readdir(join(stateDir, "sessions"))).filter((name) => /^[a-z0-9]+$/.test(name));
    return ids.map((id) => new SessionFolder(stateDir, id));
  }

  async create(record: SessionRecord): Promise<void> {
    try {
      await mkdir(join(this.scratch, "home"), { recursive: true, mode: 0o700 });
      await write(join(this.scratch, "record.json"), record);
      await rename(this.scratch, this.path);
    } catch (error) {
      await removeTree(this.scratch);
      throw error;
    }
  }

  /** Throws when the record is missing, damaged or of a newer format. */
  readRecord(): SessionRecord {
    const path = join(this.path, "record.json");
    const record = readStoredJson(path, FORMAT, RecordFile);
    if (!record) throw new Error(`${path} is missing.`);
    return record;
  }

  writeRecord(record: SessionRecord): Promise<void> {
    return write(join(this.path, "record.json"), record);
  }

  readAgent(): AgentRecord | undefined {
    return readStoredJson(join(this.path, "agent.json"), FORMAT, AgentFile);
  }

  writeAgent(agent: AgentRecord | undefined): Promise<void> {
    const path = join(this.path, "agent.json");
    return agent ? write(path, agent) : rm(path, { force: true });
  }

  /** Call only once the sandbox's processes have ended: until then they could swap a folder for a link. */
  async remove(): Promise<void> {
    await rename(this.path, this.scratch);
    await removeTree(this.scratch);
  }
}

function write(path: string, fields: object): Promise<void> {
  return replaceFile(path, JSON.stringify({ version: FORMAT, ...fields }, null, 2));
}

async function removeTree(path: string): Promise<void> {
  const remove = (): Promise<void> => rm(path, { recursive: true, force: true });
  // Go's module cache, for one, is made of read-only folders. chmod -R follows no links.
  await remove().catch(() => promisify(execFile)("chmod", ["-R", "u+rwx", path]).then(remove, remove));
}
