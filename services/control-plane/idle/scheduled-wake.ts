// Resumes a session that the idle pause stopped, when one of its jobs is due. Only the leader runs this.
//
// The idle pause stores that time with the pause. A person's pause stores none, and removes any that is there.
import { hasReason, messageOf } from "#lib/base/errors.js";
import { onAbort } from "#lib/base/waiting.js";
import type { Logger } from "#lib/host/logger.js";
import type { Sandboxes } from "../backends/sandboxes.js";

/** A timer stands still while a laptop sleeps, so the clock is read at least this often while any wake is ahead. */
const MAX_WAIT_MS = 60_000;
const RETRY_MS = 30_000;

/** Runs until `signal` aborts. */
export function wakeForJobs(sandboxes: Sandboxes, log: Logger, signal: AbortSignal): void {
  /** By session id: when to resume it, and the version of the session that says so. */
  const wakes = new Map<string, { at: number; version: string }>();
  let timer: NodeJS.Timeout | undefined;

  const wake = async (id: string, version: string): Promise<void> => {
    try {
      await sandboxes.resume(id, { ifVersion: version });
      log.info({ session: id }, "session resumed for a job");
    } catch (error) {
      if (hasReason(error, "conflict", "session-not-found")) return;
      log.warn({ session: id, reason: messageOf(error) }, "session not resumed for a job");
    }
  };

  const wakeThoseDue = (): void => {
    clearTimeout(timer);
    let waitMs = MAX_WAIT_MS;
    for (const [id, planned] of wakes) {
      if (planned.at <= Date.now()) {
        // A resume that works takes the session off the list.
        planned.at = Date.now() + RETRY_MS;
        void wake(id, planned.version);
      }
      waitMs = Math.min(waitMs, planned.at - Date.now());
    }
    if (wakes.size > 0) timer = setTimeout(wakeThoseDue, waitMs);
  };

  /** Returns whether the list has changed. */
  const update = (id: string): boolean => {
    const sandbox = sandboxes.get(id);
    const wakeAt = sandbox?.state.kind === "paused" ? sandbox.state.wakeAt : undefined;
    if (!sandbox || !wakeAt) return wakes.delete(id);
    wakes.set(id, { at: wakeAt.getTime(), version: sandbox.version });
    return true;
  };

  const unwatch = sandboxes.watch((id) => {
    if (update(id)) wakeThoseDue();
  });
  for (const { id } of sandboxes.list()) update(id);
  wakeThoseDue();
  onAbort(signal, () => {
    unwatch();
    clearTimeout(timer);
  });
}
