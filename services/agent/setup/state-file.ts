// ~/.netclode/state.json: what the agent remembers from one start to the next.
import { createHash } from "node:crypto";
import { join } from "node:path";
import * as v from "valibot";
import { replaceFile } from "#lib/host/atomic-file.js";
import { readStoredJson, requirePlainFile } from "#lib/host/stored-json.js";
import { MIB } from "#proto/limits.js";

const FORMAT = 1;
const Stored = v.object({
  version: v.literal(FORMAT),
  /** The SHA-256 of each URL whose clone has succeeded or failed. The URL itself may hold a password. */
  triedRepos: v.array(v.string()),
});

export class StateFile {
  private readonly path: string;
  private readonly triedRepos: string[];

  /** Throws for a damaged or newer file, which is then left as it is. */
  constructor(ownFolder: string) {
    this.path = join(ownFolder, "state.json");
    requirePlainFile(this.path, MIB);
    this.triedRepos = readStoredJson(this.path, FORMAT, Stored)?.triedRepos ?? [];
  }

  hasTried(url: string): boolean {
    return this.triedRepos.includes(digest(url));
  }

  async markTried(url: string): Promise<void> {
    this.triedRepos.push(digest(url));
    await replaceFile(this.path, JSON.stringify({ version: FORMAT, triedRepos: this.triedRepos }));
  }
}

function digest(url: string): string {
  return createHash("sha256").update(url).digest("hex");
}
