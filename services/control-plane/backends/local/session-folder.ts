// One local session on disk. Only `home` is inside the sandbox, and the host opens nothing in it.
//
//   sessions/ID/record.json   what the session is
//   sessions/ID/agent.json    the process that runs it, while one does
//   sessions/ID/agent.log
//   sessions/ID/etc-*         the sandbox's /etc/passwd and the like, if it last ran isolated
//   sessions/ID/visits.json   the gateway's log, if the session is fenced
//   sessions/ID/home/
//   sessions/ID/snapshots/    the copier's
//   sessions/ID/volumes       for a session in a container, in place of those two: the engine that has its volumes
import { existsSync, readdirSync, readFileSync, realpathSync, statSync } from "node:fs";
import { mkdir, readdir, rename, rm } from "node:fs/promises";
import { dirname, join } from "node:path";
import * as v from "valibot";
import { hasCode, NetclodeError } from "#lib/base/errors.js";
import { replaceFile } from "#lib/host/atomic-file.js";
import { ENGINE_NAMES, type EngineName } from "#lib/host/container-engine.js";
import { readStoredJson } from "#lib/host/stored-json.js";
import { StoredFence } from "../sandboxes.js";
import { refuseMounts, removeTree } from "./remove-tree.js";

const FORMAT = 1;
/** A release that knows no fences would start such a session without one. Every release leaves a newer format alone. */
const FENCED_FORMAT = 2;
/** A release that knows no containers would find no home. */
const CONTAINER_FORMAT = 3;
/** A release that knows no named images would start the session on the default one. */
const IMAGE_FORMAT = 4;

export const RUNTIME_NAMES = ["bubblewrap", "container", "none"] as const;
export type RuntimeName = (typeof RUNTIME_NAMES)[number];

/** The ids that netclode gives. */
export const ID_FORM = /^[a-z0-9]{12}$/;
/** A folder is built and deleted under this prefix, so that a crash never leaves half a session. */
const SCRATCH_PREFIX = ".netclode-scratch-";

/** Starts the name of each file that is made for a sandbox's /etc. */
export const SANDBOX_FILE_PREFIX = "etc-";

const SessionFile = v.object({
  version: v.picklist([FORMAT, FENCED_FORMAT, CONTAINER_FORMAT, IMAGE_FORMAT]),
  /** The folder's name, which tells the original from a copy. */
  id: v.optional(v.string()),
  name: v.string(),
  owner: v.string(),
  requestId: v.string(),
  createdAt: v.pipe(v.string(), v.isoTimestamp()),
  // Pairs, since a schema's record would drop a variable named "constructor".
  env: v.array(v.tuple([v.string(), v.string()])),
  repos: v.array(v.string()),
  fence: v.optional(StoredFence),
  keepAwakeUntil: v.optional(v.pipe(v.string(), v.isoTimestamp())),
  pauseReason: v.optional(v.string()),
  /** When a session that was paused for being idle is to be resumed for a job. */
  wakeAt: v.optional(v.pipe(v.string(), v.isoTimestamp())),
  /** The runtime that it was made with. Earlier releases did not store that. */
  runtime: v.optional(v.picklist(RUNTIME_NAMES)),
  /** Why that runtime is "none". */
  whyNotIsolated: v.optional(v.string()),
  /** For a session in a container. Zero stands for no limit. */
  container: v.optional(v.object({ engine: v.picklist(ENGINE_NAMES), cpus: v.number(), memoryBytes: v.number() })),
  /** Unset for the default one. */
  image: v.optional(v.object({ name: v.string(), firstRef: v.pipe(v.string(), v.regex(/^\w\S*$/)) })),
  /** Whether its last agent ran isolated. */
  isolated: v.optional(v.boolean()),
  /** What its home has yet to be copied from. */
  unfinishedFork: v.optional(v.object({ id: v.string(), snapshot: v.string() })),
});

const AgentFile = v.object({
  version: v.literal(FORMAT),
  pid: v.pipe(v.number(), v.integer(), v.minValue(2)),
  started: v.string(),
  isolated: v.boolean(),
  /** Set once the agent has its setup. */
  warning: v.optional(v.string()),
});

export type SessionRecord = Omit<v.InferOutput<typeof SessionFile>, "version">;
export type AgentRecord = Omit<v.InferOutput<typeof AgentFile>, "version">;

export function sessionsFolder(stateDir: string): string {
  return join(stateDir, "sessions");
}

/** The folders that a crash left half made or half deleted. */
export async function findScratchFolders(stateDir: string): Promise<string[]> {
  const sessions = sessionsFolder(stateDir);
  const found = (await readdir(sessions)).filter((name) => name.startsWith(SCRATCH_PREFIX));
  const paths = found.map((name) => join(sessions, name));
  // Earlier versions used scratch/ID. A folder of that name may also be the user's, so the contents must fit.
  const older = join(stateDir, "scratch");
  for (const name of (await readdir(older).catch(() => [])).filter((name) => ID_FORM.test(name))) {
    const inside = await readdir(join(older, name)).catch(() => []);
    const isOurs = inside.every((entry) => /^(home$|record\.json|agent\.(json|log)|etc-)/.test(entry));
    if (inside.length > 0 && isOurs) paths.push(join(older, name));
  }
  return paths;
}

export class SessionFolder {
  readonly path: string;
  readonly home: string;
  readonly logFile: string;
  /** Beside `path`, since a rename cannot cross disks and `sessions` may be on one of its own. */
  private readonly scratch: string;

  constructor(
    stateDir: string,
    readonly id: string,
  ) {
    this.path = join(sessionsFolder(stateDir), id);
    this.home = join(this.path, "home");
    this.logFile = join(this.path, "agent.log");
    this.scratch = join(sessionsFolder(stateDir), SCRATCH_PREFIX + id);
  }

  /** `path` without symlinks, as the system reports it. */
  realPath(): string {
    try {
      return realpathSync.native(this.path);
    } catch {
      return this.path;
    }
  }

  async create(record: SessionRecord): Promise<void> {
    await mkdir(dirname(this.path), { recursive: true, mode: 0o700 });
    try {
      // A recursive mkdir would report a full disk as ENOENT.
      await mkdir(this.scratch, { mode: 0o700 });
      if (!record.container) await mkdir(join(this.scratch, "home"), { mode: 0o700 });
      await write(join(this.scratch, "record.json"), record);
      await rename(this.scratch, this.path);
    } catch (error) {
      await removeTree(this.scratch).catch(() => {});
      throw error;
    }
  }

  requireHome(): void {
    if (statSync(this.home, { throwIfNoEntry: false })?.isDirectory()) return;
    throw new NetclodeError(
      "failed",
      `Its home, the folder ${this.home}, is missing. Put it back, make an empty one there, or delete the session.`,
    );
  }

  /** An agent puts default files in the home as it starts, so an empty one has never been used. */
  hasEmptyHome(): boolean {
    return existsSync(this.home) && namesIn(this.home).length === 0;
  }

  hasRecord(): boolean {
    return existsSync(join(this.path, "record.json"));
  }

  hasLog(): boolean {
    return existsSync(this.logFile);
  }

  hasSandboxFiles(): boolean {
    return this.sandboxFiles().length > 0;
  }

  async removeSandboxFiles(): Promise<void> {
    for (const name of this.sandboxFiles()) await rm(join(this.path, name), { force: true });
  }

  /** Throws when the record is missing, damaged or of a newer format. */
  readRecord(): SessionRecord {
    const path = join(this.path, "record.json");
    const record = readStoredJson(path, IMAGE_FORMAT, SessionFile);
    if (!record) throw new Error(`${path} is missing.`);
    return record;
  }

  writeRecord(record: SessionRecord): Promise<void> {
    return write(join(this.path, "record.json"), record);
  }

  /** Undefined until the session's volumes have been made. */
  readVolumesEngine(): EngineName | undefined {
    const path = join(this.path, "volumes");
    const name = existsSync(path) ? readFileSync(path, "utf8").trim() : "";
    return ENGINE_NAMES.find((known) => known === name);
  }

  writeVolumesEngine(name: EngineName): Promise<void> {
    return replaceFile(join(this.path, "volumes"), `${name}\n`);
  }

  readAgent(): AgentRecord | undefined {
    return readStoredJson(join(this.path, "agent.json"), FORMAT, AgentFile);
  }

  writeAgent(agent: AgentRecord | undefined): Promise<void> {
    const path = join(this.path, "agent.json");
    return agent ? write(path, agent) : rm(path, { force: true });
  }

  /**
   * Takes the folder out of the sessions, and returns where it now is, for `removeTree`. Call only once the
   * sandbox's processes have ended: until then they could swap a folder for a symlink.
   */
  async discard(): Promise<string> {
    await refuseMounts(this.path);
    await rename(this.path, this.scratch).catch((error: unknown) => {
      // Someone has removed it by hand.
      if (!hasCode(error, "ENOENT")) throw error;
    });
    return this.scratch;
  }

  private sandboxFiles(): string[] {
    return namesIn(this.path).filter((name) => name.startsWith(SANDBOX_FILE_PREFIX));
  }
}

function write(path: string, fields: SessionRecord | AgentRecord): Promise<void> {
  return replaceFile(path, JSON.stringify({ version: formatOf(fields), ...fields }, null, 2));
}

/** The oldest that will do, so that an earlier release can still open as much as it understands. */
function formatOf(fields: SessionRecord | AgentRecord): number {
  if ("image" in fields && fields.image) return IMAGE_FORMAT;
  if ("container" in fields && fields.container) return CONTAINER_FORMAT;
  return "fence" in fields && fields.fence ? FENCED_FORMAT : FORMAT;
}

function namesIn(folder: string): string[] {
  try {
    return readdirSync(folder);
  } catch {
    return [];
  }
}
