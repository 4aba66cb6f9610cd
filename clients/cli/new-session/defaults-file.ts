// Reads and writes defaults.json. It is apart from config.json, since released programs refuse new fields there.
import { mkdir, realpath } from "node:fs/promises";
import { dirname, join } from "node:path";
import * as v from "valibot";
import { userFolders } from "#clients/sdk/node/user-folders.js";
import { hasReason, NetclodeError } from "#lib/base/errors.js";
import { replaceFile } from "#lib/host/atomic-file.js";
import { fileError } from "#lib/host/file-error.js";
import { readStoredJson } from "#lib/host/stored-json.js";
import { DEFAULT_NAMES, type Defaults } from "./default-keys.js";

/** Format 2 adds `secret` and `allow`, and format 3 adds `image`. */
const FORMAT = 3;

/** Strict, so that neither a misspelt key nor a later release's is silently left out of a new session. */
const Stored = v.strictObject({
  version: v.optional(v.picklist([1, 2, FORMAT])),
  ...v.entriesFromList(DEFAULT_NAMES, v.optional(v.string())),
});

export class DefaultsFile {
  readonly path: string;

  constructor(env: NodeJS.ProcessEnv) {
    this.path = join(userFolders(env).config, "defaults.json");
  }

  read(): Defaults {
    try {
      const { version: _, ...defaults } = readStoredJson(this.path, FORMAT, Stored) ?? {};
      return defaults as Defaults;
    } catch (error) {
      if (!hasReason(error, "invalid")) throw error;
      throw new NetclodeError("invalid", `${error.message} Mend it or delete it.`);
    }
  }

  /** An undefined value removes its key. A file that is damaged or of a newer format is refused, and stays as it is. */
  async change(changes: Partial<Record<keyof Defaults, string | undefined>>): Promise<void> {
    const defaults = { ...this.read(), ...changes };
    const text = JSON.stringify({ version: formatOf(defaults), ...defaults }, null, 2);
    try {
      await mkdir(dirname(this.path), { recursive: true, mode: 0o700 });
      // The file may be a symlink into someone's dotfiles.
      await replaceFile(await realpath(this.path).catch(() => this.path), `${text}\n`);
    } catch (error) {
      throw fileError("write", this.path, error);
    }
  }
}

/**
 * An older netclode can go on reading a file without the newer keys. One with them tells it to upgrade, where it would
 * otherwise call the file damaged and suggest deleting it.
 */
function formatOf({ secret, allow, image }: Partial<Record<keyof Defaults, string | undefined>>): number {
  if (image !== undefined) return FORMAT;
  return secret === undefined && allow === undefined ? 1 : 2;
}
