// Keeps the idle pause from stopping a session to which a call is on its way.
//
// The leader asks the agent how long it has been idle, and then pauses the session. A call that reached the agent
// between the two would be cut off. So the leader also goes by the session's `usedAt`, and its pause fails if that
// changes meanwhile. Any replica moves `usedAt` on before it relays a call, unless it is recent enough already.
import { finishesWithin } from "../../../lib/base/waiting.js";
import type { Backend, Sandbox } from "../backends/sandboxes.js";

/** While the backend cannot be written, running sessions must stay usable. The leader cannot pause them either. */
const MAX_DELAY_MS = 1_000;

export class UseMarker {
  /** By session id, so that calls made together share one write. */
  private readonly writes = new Map<string, Promise<unknown>>();

  /** `idlePauseMs` is zero where sessions are never paused for being idle. */
  constructor(
    private readonly backend: Backend,
    private readonly idlePauseMs: number,
  ) {}

  /** Afterwards, the session has either been paused already, or stays up for half the idle time at least. */
  async beforeCall({ id, state, usedAt }: Sandbox): Promise<void> {
    const isRecent = Date.now() - (usedAt?.getTime() ?? 0) < this.idlePauseMs / 2;
    if (this.idlePauseMs === 0 || isRecent || state.kind !== "running") return;
    let write = this.writes.get(id);
    if (!write) {
      const marking = this.backend.markUsed(id).catch(() => {});
      write = finishesWithin(marking, MAX_DELAY_MS);
      this.writes.set(id, write);
      void marking.then(() => this.writes.delete(id));
    }
    await write;
  }
}
