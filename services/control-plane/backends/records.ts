// The record store: small JSON values, such as tokens, that every replica sees and that outlive the control plane.
import type * as v from "valibot";
import { hasReason, NetclodeError } from "#lib/base/errors.js";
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
   * the other labels and Secrets in kubernetes/labels.ts.
   */
  name: string;
  /** The format that this release writes. What a newer release has written is never read or overwritten. */
  version: number;
  /** Checks a record as it is read back. It must accept every earlier version too. */
  schema: v.GenericSchema<unknown, Value>;
}

/** Hears of a record that was added or changed, or with `undefined` of one that was removed. */
export type RecordListener<Value> = (id: string, record: Value | undefined) => void;

/** All the records of one type. A write is visible to this replica's reads when it returns. */
export interface Records<Value extends AnyRecord> {
  /** From memory, so it may lack what another replica wrote just now. */
  list(): Value[];
  /** From memory, and from the storage on a miss. */
  find(id: string): Promise<Value | undefined>;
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

export interface RecordStore {
  /** Resolves once the type's records are in memory. Opening a type again gives the same records. */
  open<Value extends AnyRecord>(type: RecordType<Value>): Promise<Records<Value>>;

  // Two secrets are not records, because they exist from the first start and operators handle them by name.

  /** The same on every replica. Each agent's key is derived from it. */
  readonly masterKey: Uint8Array;
  /**
   * Stores `candidate` where the operator can read it, unless there is a first token already. Returns the stored one.
   */
  keepFirstToken(candidate: string): Promise<string>;
  /** Forgets the readable first token, so that the next `keepFirstToken` replaces it. */
  dropFirstToken(): Promise<void>;
}

/** Opens records that nobody would miss. If they are damaged, the error says to remove them, and why that is safe. */
export async function openDisposable<Value extends AnyRecord>(
  store: RecordStore,
  type: RecordType<Value>,
  whyHarmless: string,
): Promise<Records<Value>> {
  try {
    return await store.open(type);
  } catch (error) {
    if (!hasReason(error, "invalid")) throw error;
    throw new NetclodeError("invalid", `${error.message} Remove it. ${whyHarmless}`);
  }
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
