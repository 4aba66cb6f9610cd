// The record store, as objects beside the sandboxes, where they outlive an uninstall.
import { randomBytes } from "node:crypto";
import { NetclodeError } from "#lib/base/errors.js";
import type { Api } from "#lib/cluster/api.js";
import { isNewerFormat, labelsFor, newerFormatError, readSecret, secretOf } from "#lib/cluster/objects.js";
import { RecordObjects } from "#lib/cluster/record-objects.js";
import type { Logger } from "#lib/host/logger.js";
import type { AnyRecord, Records, RecordType } from "#lib/records/records.js";
import { TOKEN_RECORDS } from "../../auth/token-record.js";
import { SHARE_RECORDS } from "../../sharing/share-record.js";
import type { RecordStore } from "../records.js";
import { FIRST_TOKEN_SECRET, MASTER_KEY_SECRET } from "./labels.js";

export class KubernetesRecordStore implements RecordStore {
  /** By the name of their type. */
  private readonly opened = new Map<string, Promise<unknown>>();

  private constructor(
    private readonly api: Api,
    readonly masterKey: Uint8Array,
    private readonly log: Logger,
  ) {}

  static async open(api: Api, log: Logger): Promise<KubernetesRecordStore> {
    const key = (await storeUnlessPresent(api, MASTER_KEY_SECRET, "key", randomBytes(32).toString("hex"))).trim();
    if (!/^[0-9a-f]{64}$/.test(key)) {
      throw new NetclodeError(
        "invalid",
        `The Secret ${MASTER_KEY_SECRET} is damaged. Restore it, or delete it and then pause and resume each session.`,
      );
    }
    const store = new KubernetesRecordStore(api, Buffer.from(key, "hex"), log);
    // A replica that cannot read the tokens cannot serve, and must fail before it stands for leader.
    await store.open(TOKEN_RECORDS);
    return store;
  }

  open<Value extends AnyRecord>(type: RecordType<Value>): Promise<Records<Value>> {
    if (!this.opened.has(type.name)) {
      // Network rules and secrets are enforced by the gateway, which has urgent watches of its own.
      const urgency = [TOKEN_RECORDS.name, SHARE_RECORDS.name].includes(type.name) ? "urgent" : "relaxed";
      const opening = RecordObjects.open(this.api, type, this.log, urgency);
      this.opened.set(type.name, opening);
      // After a failure, the next call tries again.
      opening.catch(() => this.opened.delete(type.name));
    }
    return this.opened.get(type.name) as Promise<Records<Value>>;
  }

  keepFirstToken(candidate: string): Promise<string> {
    return storeUnlessPresent(this.api, FIRST_TOKEN_SECRET, "token", candidate);
  }

  async dropFirstToken(): Promise<void> {
    await this.api.delete("secrets", FIRST_TOKEN_SECRET);
  }
}

/** Returns the stored value. When several replicas start together, the first one's wins. */
export async function storeUnlessPresent(api: Api, name: string, key: string, candidate: string): Promise<string> {
  const stored =
    (await api.get("secrets", name)) ??
    (await api.ensure("secrets", secretOf({ name, labels: labelsFor() }, key, candidate)));
  if (isNewerFormat(stored)) throw newerFormatError(`The Secret ${name}`, stored);
  return readSecret(stored, key);
}
