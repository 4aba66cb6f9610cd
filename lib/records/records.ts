// Records: small JSON values of one type, which a backend stores and every replica sees.
import type * as v from "valibot";
import { NetclodeError } from "#lib/base/errors.js";
import { formatBytes } from "#lib/base/units.js";
import { KIB } from "#proto/limits.js";

/** An id becomes a label on Kubernetes, which allows 63 characters. */
const ID_FORM = /^[a-z0-9]{1,63}$/;
const MAX_RECORD_BYTES = 256 * KIB;

export interface AnyRecord {
  /** Up to 63 lower-case letters and digits. */
  id: string;
}

/** Declares one kind of record. Every replica holds all its records in memory, so its owner must bound their number. */
export interface RecordType<Value extends AnyRecord> {
  /**
   * One lower-case word, which becomes part of stored names and so never changes. On Kubernetes it must differ from
   * the other labels and Secrets in the backend's labels.ts.
   */
  name: string;
  /** The format that this release writes. What a newer release has written is never read or overwritten. */
  version: number;
  /** Checks a record as it is read back. It must accept every earlier version too. */
  schema: v.GenericSchema<unknown, Value>;
  /**
   * On Kubernetes, such records are ConfigMaps instead of Secrets, since whoever may watch one Secret may read them
   * all. So nothing in them may be secret unless it is encrypted.
   */
  isForGateway?: boolean;
}

/** Hears of a record that was added or changed, or with `undefined` of one that was removed. */
export type RecordListener<Value> = (id: string, record: Value | undefined) => void;

/** All the records of one type. A write is visible to this replica's reads when it returns. */
export interface Records<Value extends AnyRecord> {
  /** From memory, so it may lack what another replica wrote just now. */
  list(): Value[];
  /** From memory. */
  get(id: string): Value | undefined;
  /** From memory, and from the storage on a miss. */
  find(id: string): Promise<Value | undefined>;
  /** From the storage, so it has every write that any replica has finished. */
  fetch(id: string): Promise<Value | undefined>;
  /** If there is a record with this id already, that one stays, and it is no error. */
  add(record: Value): Promise<void>;
  /**
   * Replaces a record with what `change` makes of its latest value, keeping its id, and returns the result. Returns
   * undefined if there is no such record. If another replica writes first, `change` is called again. It is also called
   * again if the answer to a write is lost, and then gets its own result, so applying it twice must do no harm.
   */
  update(id: string, change: (record: Value) => Value): Promise<Value | undefined>;
  /** Of all who remove one record at once, on any replica, exactly one gets true. */
  remove(id: string): Promise<boolean>;
  /** Tells `listener` of every replica's writes. The result unsubscribes. */
  watch(listener: RecordListener<Value>): () => void;
}

/** Like `records.update`, but it first adds `blank` if there is no record with that one's id. */
export async function updateOrAdd<Value extends AnyRecord>(
  records: Records<Value>,
  blank: Value,
  change: (record: Value) => Value,
): Promise<void> {
  if (await records.update(blank.id, change)) return;
  await records.add(blank);
  await records.update(blank.id, change);
}

/** Returns the record as JSON, or throws if it is one that some backend could not store. */
export function encodeRecord<Value extends AnyRecord>({ name }: RecordType<Value>, record: Value): string {
  if (!ID_FORM.test(record.id)) {
    throw new NetclodeError("invalid", `The id of a ${name} must be up to 63 lower-case letters and digits.`);
  }
  const json = JSON.stringify(record);
  if (Buffer.byteLength(json) > MAX_RECORD_BYTES) {
    throw new NetclodeError("limit", `A ${name} may take at most ${formatBytes(MAX_RECORD_BYTES)}.`);
  }
  return json;
}
