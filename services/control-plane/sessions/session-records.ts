// Clears away the records that belong to sessions which no longer exist. Only the leader runs this.
import { messageOf } from "#lib/base/errors.js";
import { onAbort } from "#lib/base/waiting.js";
import type { Logger } from "#lib/host/logger.js";
import type { AnyRecord, Records } from "#lib/records/records.js";
import type { Sandboxes } from "../backends/sandboxes.js";

/** For a type of record whose id is a session's. What cannot be removed now is left for the next leader. */
export function removeRecordsOfDeletedSessions<Value extends AnyRecord>(
  records: Records<Value>,
  sandboxes: Sandboxes,
  log: Logger,
  signal: AbortSignal,
): void {
  const removeIfDeleted = async (id: string): Promise<void> => {
    if (sandboxes.get(id) || !records.get(id)) return;
    try {
      // This replica may just not have heard of the session yet.
      if (!(await sandboxes.refresh(id, ""))) await records.remove(id);
    } catch (error) {
      log.warn({ session: id, reason: messageOf(error) }, "cannot remove a deleted session's record");
    }
  };
  onAbort(signal, sandboxes.watch(removeIfDeleted));
  // A write that was under way when its session was deleted ends after that.
  onAbort(signal, records.watch(removeIfDeleted));
  for (const { id } of records.list()) void removeIfDeleted(id);
}
