// The record store: small JSON values, such as tokens, that every replica sees and that outlive the control plane.
import { hasReason, NetclodeError } from "#lib/base/errors.js";
import type { AnyRecord, Records, RecordType } from "#lib/records/records.js";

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
