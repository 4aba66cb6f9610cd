// Reads and writes config.json, which holds the saved login.
import { mkdir, realpath, rename } from "node:fs/promises";
import { dirname, join } from "node:path";
import * as v from "valibot";
import { hasReason, NetclodeError } from "#lib/base/errors.js";
import { replaceFile } from "#lib/host/atomic-file.js";
import { readStoredJson } from "#lib/host/stored-json.js";
import { userFolders } from "../user-folders.js";

const FORMAT = 1;

/** Strict, so that a misspelt field is an error and not a silent switch to the local control plane. */
const Stored = v.strictObject({
  version: v.optional(v.literal(FORMAT)),
  url: v.optional(v.string()),
  /** A kubeconfig context, instead of a URL. */
  context: v.optional(v.string()),
  token: v.optional(v.string()),
});

/** Empty when the user is not logged in. */
export type Login = Omit<v.InferOutput<typeof Stored>, "version">;

export class ConfigFile {
  readonly path: string;

  constructor(env: NodeJS.ProcessEnv) {
    this.path = join(userFolders(env).config, "config.json");
  }

  read(): Login {
    try {
      const { version: _, ...login } = readStoredJson(this.path, FORMAT, Stored) ?? {};
      return login;
    } catch (error) {
      if (!hasReason(error, "invalid")) throw error;
      throw new NetclodeError("invalid", `${error.message} Mend it, or set it aside with \`netclode logout\`.`);
    }
  }

  /** Refuses a newer format. A damaged file is kept under another name, which it returns. */
  async write(login: Login): Promise<string | undefined> {
    let keptAs: string | undefined;
    try {
      this.read();
    } catch (error) {
      if (!hasReason(error, "invalid")) throw error;
      keptAs = `${this.path}.damaged`;
      await rename(this.path, keptAs);
    }
    await mkdir(dirname(this.path), { recursive: true, mode: 0o700 });
    // The file may be a symlink into someone's dotfiles.
    const target = await realpath(this.path).catch(() => this.path);
    await replaceFile(target, `${JSON.stringify({ version: FORMAT, ...login }, null, 2)}\n`);
    return keptAs;
  }
}
