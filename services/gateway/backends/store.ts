// What the gateway needs from the place where it runs.
import type { GatewayKey } from "#lib/gateway/gateway-key.js";
import type { Policy, SealedSecret, VisitLog } from "#lib/gateway/records.js";

export interface Store {
  readonly key: GatewayKey;
  /** From memory. */
  policy(id: string): Policy | undefined;
  /** From memory. */
  secret(id: string): SealedSecret | undefined;
  /** Stores what `change` makes of a session's log. Does nothing if the session has been deleted. */
  changeLog(id: string, change: (log: VisitLog) => VisitLog): Promise<void>;
}
