// The record store, as files in the state folder.
//
//   credentials.json      the master key, and the records of tokens
//   records/TYPE.json     the records of each other type
import { randomBytes } from "node:crypto";
import { mkdir, readFile, rm } from "node:fs/promises";
import { dirname, join } from "node:path";
import * as v from "valibot";
import { hasCode, hasReason, NetclodeError } from "#lib/base/errors.js";
import { KeyedMutex } from "#lib/base/keyed-mutex.js";
import { replaceFile } from "#lib/host/atomic-file.js";
import { explainFullDisk } from "#lib/host/disk-full.js";
import type { StateFolder } from "#lib/host/state-folder.js";
import { readStoredJson } from "#lib/host/stored-json.js";
import { readRecordFile, recordFilePath } from "#lib/records/record-files.js";
import type { AnyRecord, Records, RecordType } from "#lib/records/records.js";
import { TOKEN_RECORDS } from "../../auth/token-record.js";
import type { RecordStore } from "../records.js";
import { RecordFile } from "./record-file.js";

const Credentials = v.object({
  // `readStoredJson` refuses a newer version, and every earlier one must be read.
  version: v.pipe(v.number(), v.minValue(1)),
  masterKey: v.pipe(v.string(), v.hexadecimal(), v.length(64)),
  tokens: v.array(TOKEN_RECORDS.schema),
});

export class LocalRecordStore implements RecordStore {
  private readonly firstTokenLock = new KeyedMutex();
  /** By the name of their type. */
  private readonly opened = new Map<string, unknown>();

  private constructor(
    private readonly files: StateFolder,
    readonly masterKey: Buffer,
  ) {}

  static async open(files: StateFolder): Promise<LocalRecordStore> {
    const path = join(files.stateDir, "credentials.json");
    const stored = readCredentials(path);
    const masterKey = stored?.masterKey ?? randomBytes(32).toString("hex");
    const saveTokens = (tokens: AnyRecord[]): Promise<void> =>
      writeJson(path, { version: TOKEN_RECORDS.version, masterKey, tokens });
    if (!stored) await saveTokens([]);
    const store = new LocalRecordStore(files, Buffer.from(masterKey, "hex"));
    store.opened.set(TOKEN_RECORDS.name, new RecordFile(TOKEN_RECORDS, stored?.tokens ?? [], saveTokens));
    return store;
  }

  async open<Value extends AnyRecord>(type: RecordType<Value>): Promise<Records<Value>> {
    if (!this.opened.has(type.name)) this.opened.set(type.name, this.readRecords(type));
    return this.opened.get(type.name) as Records<Value>;
  }

  keepFirstToken(candidate: string): Promise<string> {
    const path = this.files.adminTokenFile;
    return this.firstTokenLock.run(path, async () => {
      try {
        return (await readFile(path, "utf8")).trim();
      } catch (error) {
        if (!hasCode(error, "ENOENT")) throw error;
        await write(path, `${candidate}\n`);
        return candidate;
      }
    });
  }

  dropFirstToken(): Promise<void> {
    return rm(this.files.adminTokenFile, { force: true });
  }

  private readRecords<Value extends AnyRecord>(type: RecordType<Value>): Records<Value> {
    const path = recordFilePath(this.files.stateDir, type);
    return new RecordFile(type, readRecordFile(this.files.stateDir, type), async (records) => {
      await mkdir(dirname(path), { recursive: true, mode: 0o700 });
      await writeJson(path, { version: type.version, records });
    });
  }
}

function writeJson(path: string, value: object): Promise<void> {
  return write(path, JSON.stringify(value, null, 2));
}

async function write(path: string, contents: string): Promise<void> {
  await replaceFile(path, contents).catch((error: unknown) => {
    throw explainFullDisk(error, path);
  });
}

function readCredentials(path: string): v.InferOutput<typeof Credentials> | undefined {
  try {
    return readStoredJson(path, TOKEN_RECORDS.version, Credentials);
  } catch (error) {
    if (!hasReason(error, "invalid")) throw error;
    throw new NetclodeError(
      "invalid",
      `${error.message} Restore it, or remove it and then pause and resume each session; tokens are lost, files are not.`,
    );
  }
}
