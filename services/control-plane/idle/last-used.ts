// Keeps the idle pause from stopping a session to which a call is on its way.
//
// The leader asks the agent how long it has been idle, and then pauses the session. A call that reached the agent
// between the two would be cut off. So the leader also goes by the session's `usedAt`, and its pause fails if that
// changes meanwhile. Each replica sets `usedAt` to now before it relays a call, unless it is recent enough already.
import { finishesWithin } from "#lib/base/waiting.js";
import type { Sandbox, Sandboxes } from "../backends/sandboxes.js";

/**
 * A call waits this long for the write at most, so that sessions stay usable while the backend cannot be written.
 * That is safe, because the leader cannot pause them then either.
 */
const MAX_DELAY_MS = 1_000;

export class LastUsedMarker {
  /** By session id, so that calls made together share one write. */
  private readonly writes = new Map<string, Promise<unknown>>();

  /** `idlePauseMs` is zero where sessions are never paused for being idle. */
  constructor(
    private readonly sandboxes: Sandboxes,
    private readonly idlePauseMs: number,
  ) {}

  /** Afterwards, the session has either been paused already, or stays up for half the idle time at least. */
  async beforeCall({ id, state, usedAt }: Sandbox): Promise<void> {
    const isRecent = Date.now() - (usedAt?.getTime() ?? 0) < this.idlePauseMs / 2;
    if (this.idlePauseMs === 0 || isRecent || state.kind !== "running") return;
    let write = this.writes.get(id);
    if (!write) {
      const marking = this.sandboxes.markUsed(id).catch(() => {});
      write = finishesWithin(marking, MAX_DELAY_MS);
      this.writes.set(id, write);
      void marking.then(() => this.writes.delete(id));
    }
    await write;
  }
}
