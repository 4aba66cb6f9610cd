// ~/.netclode/terminals.json: what brings the terminals back after a pause.
import { existsSync } from "node:fs";
import { join } from "node:path";
import * as v from "valibot";
import type { Activity } from "#lib/activity/activity.js";
import { StoredActivity } from "#lib/activity/stored-activity.js";
import { messageOf } from "#lib/base/errors.js";
import { KeyedMutex } from "#lib/base/keyed-mutex.js";
import { replaceFile } from "#lib/host/atomic-file.js";
import type { Logger } from "#lib/host/logger.js";
import { readStoredJson, requirePlainFile } from "#lib/host/stored-json.js";
import { MIB } from "#proto/limits.js";

const FORMAT = 1;
/** More than 16 terminals take, even if JSON has to escape every character of their screens. */
const MAX_FILE_BYTES = 32 * MIB;

const SavedTerminal = v.object({
  name: v.string(),
  cwd: v.string(),
  cols: v.number(),
  rows: v.number(),
  /** A shell command, or "". */
  onResume: v.string(),
  /** Text and escape sequences that print its last screen, or "". */
  earlierOutput: v.string(),
  /** A result that nobody has seen yet. */
  result: v.optional(StoredActivity),
});
export type SavedTerminal = v.InferOutput<typeof SavedTerminal>;

const Stored = v.object({
  version: v.literal(FORMAT),
  terminals: v.array(SavedTerminal),
  /** A message for the session as a whole that nobody has seen yet. */
  result: v.optional(StoredActivity),
});

export interface SavedState {
  terminals: SavedTerminal[];
  result?: Activity | undefined;
}

export class SavedFile {
  /** What the last boot left. */
  readonly loaded: SavedState = { terminals: [] };
  /** Set if the file is damaged or newer. It is then left as it is. */
  readonly warning: string = "";
  private readonly path: string;
  private readonly writes = new KeyedMutex();
  /** What the next write is to store. */
  private unwritten: SavedState | undefined;

  constructor(
    private readonly ownFolder: string,
    private readonly log: Logger,
  ) {
    this.path = join(ownFolder, "terminals.json");
    try {
      requirePlainFile(this.path, MAX_FILE_BYTES);
      this.loaded = readStoredJson(this.path, FORMAT, Stored) ?? this.loaded;
    } catch (error) {
      this.warning = `Terminals are not kept through a pause until this is mended, or the file is removed: ${messageOf(error)}`;
    }
  }

  /** The user's choice. It is looked up each time, so that it needs no restart. */
  get keepsScreens(): boolean {
    return !existsSync(join(this.ownFolder, "no-saved-screens"));
  }

  /** Never rejects: a full disk must neither stop a shell from opening, nor hold up a pause. */
  write(state: SavedState): Promise<void> {
    this.unwritten = state;
    return this.writes.run(this.path, async () => {
      const latest = this.unwritten;
      this.unwritten = undefined;
      if (!latest || this.warning) return;
      const { keepsScreens } = this;
      const terminals = latest.terminals.map((saved) => (keepsScreens ? saved : { ...saved, earlierOutput: "" }));
      await replaceFile(this.path, JSON.stringify({ version: FORMAT, terminals, result: latest.result })).catch(
        (error: unknown) => this.log.warn({ reason: messageOf(error) }, "cannot save the terminals"),
      );
    });
  }
}
