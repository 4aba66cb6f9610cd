// The records of one type. Each is a Secret or a ConfigMap named TYPE-ID, with the label netclode.dev/TYPE=ID.
import type { V1ConfigMap, V1Secret } from "@kubernetes/client-node";
import * as v from "valibot";
import { sleep } from "#lib/base/waiting.js";
import type { Logger } from "#lib/host/logger.js";
import {
  type AnyRecord,
  encodeRecord,
  type RecordListener,
  type Records,
  type RecordType,
} from "#lib/records/records.js";
import { type Api, retryConflicts, type Stored, unless } from "./api.js";
import { Informer, type Urgency } from "./informer.js";
import { COMMON_LABEL, isNewerFormat, labelsFor, readSecret, secretOf } from "./objects.js";

type RecordKind = "secrets" | "configmaps";
type RecordObject = V1Secret | V1ConfigMap;

/** Anyone can present an unknown token, so only this many misses a second may cost a call to the API. */
const LOOKUPS_PER_SECOND = 10;
/** Further misses wait this long instead, which gives the watch time to bring a record that does exist. */
const WATCH_LAG_MS = 1_000;

/** The label on each record of this type, such as "token". Its value is the record's id. */
function recordLabel(typeName: string): string {
  return `netclode.dev/${typeName}`;
}

/** Undefined for a record that is damaged or of a newer format. It counts as absent, and is never overwritten. */
export function recordIn<Value extends AnyRecord>(object: RecordObject, type: RecordType<Value>): Value | undefined {
  if (isNewerFormat(object, type.version)) return undefined;
  const json = type.isForGateway ? object.data?.record : readSecret(object, "record");
  const result = v.safeParse(v.pipe(v.string(), v.parseJson(), type.schema), json);
  return result.success ? result.output : undefined;
}

export class RecordObjects<Value extends AnyRecord> implements Records<Value> {
  private readonly kind: RecordKind;
  private readonly objects: Informer<RecordKind>;
  private readonly records = new Map<string, Value>();
  private readonly listeners = new Set<RecordListener<Value>>();
  private lookups = { second: 0, count: 0 };

  private constructor(
    private readonly api: Api,
    private readonly type: RecordType<Value>,
    log: Logger,
    urgency: Urgency,
  ) {
    this.kind = type.isForGateway ? "configmaps" : "secrets";
    const selector = { labelSelector: recordLabel(type.name) };
    this.objects = new Informer(
      api,
      this.kind,
      selector,
      log,
      (object, isGone) => this.onChange(object, isGone),
      urgency,
    );
  }

  static async open<Value extends AnyRecord>(
    api: Api,
    type: RecordType<Value>,
    log: Logger,
    urgency: Urgency = "urgent",
  ): Promise<Records<Value>> {
    const records = new RecordObjects(api, type, log, urgency);
    await records.objects.start();
    return records;
  }

  list(): Value[] {
    return [...this.records.values()];
  }

  get(id: string): Value | undefined {
    return this.records.get(id);
  }

  async find(id: string): Promise<Value | undefined> {
    if (!this.records.has(id)) {
      if (this.takeLookup()) await this.objects.fetch(this.nameOf(id));
      else await sleep(WATCH_LAG_MS);
    }
    return this.records.get(id);
  }

  async fetch(id: string): Promise<Value | undefined> {
    await this.objects.fetch(this.nameOf(id));
    return this.records.get(id);
  }

  async add(record: Value): Promise<void> {
    this.objects.observe(await this.api.ensure(this.kind, this.objectFor(record)));
  }

  update(id: string, change: (record: Value) => Value): Promise<Value | undefined> {
    return retryConflicts(async () => {
      const object = await this.objects.fetch(this.nameOf(id));
      const current = object && recordIn(object, this.type);
      if (!object || !current) return undefined;
      const { metadata, data } = this.objectFor({ ...change(current), id });
      const labels = { ...object.metadata.labels, ...metadata?.labels };
      const changed = { ...object, metadata: { ...object.metadata, labels }, data };
      const stored = await unless("not-found", this.api.replace(this.kind, changed));
      return stored && recordIn(this.objects.observe(stored), this.type);
    });
  }

  async remove(id: string): Promise<boolean> {
    const name = this.nameOf(id);
    const wasThere = await this.api.delete(this.kind, name);
    const known = this.objects.get(name);
    if (known) this.objects.forget(known.metadata);
    return wasThere;
  }

  watch(listener: RecordListener<Value>): () => void {
    this.listeners.add(listener);
    return () => this.listeners.delete(listener);
  }

  private onChange(object: Stored<RecordKind>, isGone: boolean): void {
    const id = object.metadata.labels?.[recordLabel(this.type.name)] ?? "";
    const record = isGone ? undefined : recordIn(object, this.type);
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

  private objectFor(record: Value): RecordObject {
    const { name, version } = this.type;
    const labels = labelsFor({ [recordLabel(name)]: record.id, [COMMON_LABEL.format]: String(version) });
    const metadata = { name: this.nameOf(record.id), labels };
    const json = encodeRecord(this.type, record);
    return this.type.isForGateway ? { metadata, data: { record: json } } : secretOf(metadata, "record", json);
  }

  private nameOf(id: string): string {
    return `${this.type.name}-${id}`;
  }
}
