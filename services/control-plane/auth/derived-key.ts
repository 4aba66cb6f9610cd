// Keys that every replica derives from the master key, one for each purpose.
import { createHmac } from "node:crypto";

/** An agent's key is derived in the same way from its session's id, which has no space in it. */
export function keyFor(masterKey: Uint8Array, purpose: `${string} ${string}`): Buffer {
  return createHmac("sha256", masterKey).update(purpose).digest();
}
