// The records of one type. Each is a Secret named TYPE-ID, with the label netclode.dev/TYPE=ID.
import type { V1Secret } from "@kubernetes/client-node";
import * as v from "valibot";
import { sleep } from "#lib/base/waiting.js";
import type { Logger } from "#lib/host/logger.js";
import { type AnyRecord, encodeRecord, type RecordListener, type Records, type RecordType } from "../records.js";
import { type Api, retryConflicts, type Stored, unless } from "./api.js";
import { Informer } from "./informer.js";
import { isNewerFormat, LABEL, labelsFor, recordLabel } from "./labels.js";
import { readSecret, secretOf } from "./manifests.js";

/** Anyone can present an unknown token, so only this many misses a second may cost a call to the API. */
const LOOKUPS_PER_SECOND = 10;
/** Further misses wait this long instead, which gives the watch time to bring a record that does exist. */
const WATCH_LAG_MS = 1_000;

/** Undefined for a record that is damaged or of a newer format. It counts as absent, and is never overwritten. */
export function recordIn<Value extends AnyRecord>(secret: V1Secret, type: RecordType<Value>): Value | undefined {
  if (isNewerFormat(secret, type.version)) return undefined;
  const result = v.safeParse(v.pipe(v.string(), v.parseJson(), type.schema), readSecret(secret, "record"));
  return result.success ? result.output : undefined;
}

export class RecordSecrets<Value extends AnyRecord> implements Records<Value> {
  private readonly secrets: Informer<"secrets">;
  private readonly records = new Map<string, Value>();
  private readonly listeners = new Set<RecordListener<Value>>();
  private lookups = { second: 0, count: 0 };

  private constructor(
    private readonly api: Api,
    private readonly type: RecordType<Value>,
    log: Logger,
  ) {
    const selector = { labelSelector: recordLabel(type.name) };
    this.secrets = new Informer(api, "secrets", selector, log, (secret, isGone) => this.onChange(secret, isGone));
  }

  static async open<Value extends AnyRecord>(api: Api, type: RecordType<Value>, log: Logger): Promise<Records<Value>> {
    const records = new RecordSecrets(api, type, log);
    await records.secrets.start();
    return records;
  }

  list(): Value[] {
    return [...this.records.values()];
  }

  async find(id: string): Promise<Value | undefined> {
    if (!this.records.has(id)) {
      if (this.takeLookup()) await this.secrets.fetch(this.nameOf(id));
      else await sleep(WATCH_LAG_MS);
    }
    return this.records.get(id);
  }

  async add(record: Value): Promise<void> {
    this.secrets.observe(await this.api.ensure("secrets", this.secretFor(record)));
  }

  update(id: string, change: (record: Value) => Value): Promise<Value | undefined> {
    return retryConflicts(async () => {
      const secret = await this.secrets.fetch(this.nameOf(id));
      const current = secret && recordIn(secret, this.type);
      if (!secret || !current) return undefined;
      const { metadata, data } = this.secretFor({ ...change(current), id });
      const labels = { ...secret.metadata.labels, ...metadata?.labels };
      const changed = { ...secret, metadata: { ...secret.metadata, labels }, data };
      const stored = await unless("not-found", this.api.replace("secrets", changed));
      return stored && recordIn(this.secrets.observe(stored), this.type);
    });
  }

  async remove(id: string): Promise<boolean> {
    const name = this.nameOf(id);
    const wasThere = await this.api.delete("secrets", name);
    const known = this.secrets.get(name);
    if (known) this.secrets.forget(known.metadata);
    return wasThere;
  }

  watch(listener: RecordListener<Value>): () => void {
    this.listeners.add(listener);
    return () => this.listeners.delete(listener);
  }

  private onChange(secret: Stored<"secrets">, isGone: boolean): void {
    const id = secret.metadata.labels?.[recordLabel(this.type.name)] ?? "";
    const record = isGone ? undefined : recordIn(secret, this.type);
    if (!record && !this.records.has(id)) return;
    if (record) this.records.set(id, record);
    else this.records.delete(id);
    for (const listener of this.listeners) listener(id, record);
  }

  /** False when this second's lookups are used up. */
  private takeLookup(): boolean {
    const second = Math.floor(performance.now() / 1000);
    if (second !== this.lookups.second) this.lookups = { second, count: 0 };
    this.lookups.count++;
    return this.lookups.count <= LOOKUPS_PER_SECOND;
  }

  private secretFor(record: Value): V1Secret {
    const { name, version } = this.type;
    const labels = labelsFor({ [recordLabel(name)]: record.id, [LABEL.format]: String(version) });
    return secretOf({ name: this.nameOf(record.id), labels }, "record", encodeRecord(this.type, record));
  }

  private nameOf(id: string): string {
    return `${this.type.name}-${id}`;
  }
}
