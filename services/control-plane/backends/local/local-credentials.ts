// The master key and the tokens, as files in the state folder.
import { randomBytes } from "node:crypto";
import { readFile, rm } from "node:fs/promises";
import { join } from "node:path";
import * as v from "valibot";
import { hasCode, NetclodeError } from "../../../../lib/base/errors.js";
import { replaceFile } from "../../../../lib/host/atomic-file.js";
import { explainFullDisk } from "../../../../lib/host/disk-full.js";
import type { LocalFiles } from "../../../../lib/host/state-folder.js";
import { readStoredJson } from "../../../../lib/host/stored-json.js";
import { StoredToken } from "../../auth/token-record.js";
import { Turns } from "../../sessions/turns.js";
import type { CredentialStore, TokenRecord } from "../sandboxes.js";

const FORMAT = 1;

const Stored = v.object({
  version: v.literal(FORMAT),
  masterKey: v.pipe(v.string(), v.hexadecimal(), v.length(64)),
  tokens: v.array(StoredToken),
});

export class LocalCredentials implements CredentialStore {
  private readonly writes = new Turns();
  private readonly listeners = new Set<(id: string) => void>();

  private constructor(
    private readonly path: string,
    private readonly firstTokenPath: string,
    readonly masterKey: Buffer,
    private tokens: TokenRecord[],
  ) {}

  static async open(files: LocalFiles): Promise<LocalCredentials> {
    const path = join(files.stateDir, "credentials.json");
    const stored = read(path);
    const masterKey = stored ? Buffer.from(stored.masterKey, "hex") : randomBytes(32);
    const credentials = new LocalCredentials(path, files.adminTokenFile, masterKey, stored?.tokens ?? []);
    if (!stored) await credentials.save([]);
    return credentials;
  }

  keepFirstToken(candidate: string): Promise<string> {
    return this.writes.take("", async () => {
      try {
        return (await readFile(this.firstTokenPath, "utf8")).trim();
      } catch (error) {
        if (!hasCode(error, "ENOENT")) throw error;
        await write(this.firstTokenPath, `${candidate}\n`);
        return candidate;
      }
    });
  }

  dropFirstToken(): Promise<void> {
    return rm(this.firstTokenPath, { force: true });
  }

  listTokens(): TokenRecord[] {
    return [...this.tokens];
  }

  async findToken(id: string): Promise<TokenRecord | undefined> {
    return this.tokens.find((record) => record.id === id);
  }

  addToken(record: TokenRecord): Promise<void> {
    return this.writes.take("", () => this.save([...this.tokens.filter(({ id }) => id !== record.id), record]));
  }

  removeToken(id: string): Promise<boolean> {
    return this.writes.take("", async () => {
      const rest = this.tokens.filter((record) => record.id !== id);
      if (rest.length === this.tokens.length) return false;
      await this.save(rest);
      for (const listener of this.listeners) listener(id);
      return true;
    });
  }

  watchRemovals(listener: (id: string) => void): () => void {
    this.listeners.add(listener);
    return () => this.listeners.delete(listener);
  }

  private async save(tokens: TokenRecord[]): Promise<void> {
    const stored = { version: FORMAT, masterKey: this.masterKey.toString("hex"), tokens };
    await write(this.path, JSON.stringify(stored, null, 2));
    this.tokens = tokens;
  }
}

async function write(path: string, contents: string): Promise<void> {
  await replaceFile(path, contents).catch((error: unknown) => {
    throw explainFullDisk(error, path);
  });
}

function read(path: string): v.InferOutput<typeof Stored> | undefined {
  try {
    return readStoredJson(path, FORMAT, Stored);
  } catch (error) {
    if (!(error instanceof NetclodeError) || error.reason !== "invalid") throw error;
    throw new NetclodeError(
      "invalid",
      `${error.message} Restore it, or remove it and then pause and resume each session; tokens are lost, files are not.`,
    );
  }
}
