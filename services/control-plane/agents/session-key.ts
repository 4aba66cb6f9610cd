// The pre-shared key with which the control plane and one agent prove themselves to each other.
import { createHmac } from "node:crypto";

/** An agent reads it as hex. A sandbox that leaks its key exposes no other. */
export function sessionKey(masterKey: Uint8Array, sessionId: string): Buffer {
  return createHmac("sha256", masterKey).update(sessionId).digest();
}
