// The router that the copier's services are added to. It bounds the calls, and notices when they have stopped coming.
import { NetclodeError } from "#lib/base/errors.js";
import type { Logger } from "#lib/host/logger.js";
import { Router } from "#lib/rpc/node/router.js";

/** Each may run a restic of its own. */
const MAX_CALLS = 16;

/** A handler's signal aborts when its call is over. */
export type CopierRouter = Router<{ signal: AbortSignal }>;

export interface IdleOptions {
  idleMs: number;
  /** Called once no handler has run for that long. A handler may outlast its call. */
  onIdle(): void;
}

/** It checks no caller: only the control plane has the key to connect, and it has decided who may do what. */
export function createCopierRouter({ idleMs, onIdle }: IdleOptions, log: Logger): CopierRouter {
  let calls = 0;
  const idleTimer = setTimeout(() => {
    if (calls === 0) onIdle();
  }, idleMs);
  return new Router(async ({ method, signal }, run) => {
    if (calls >= MAX_CALLS) {
      throw new NetclodeError("limit", `The session has ${MAX_CALLS} snapshot commands under way. Wait for those.`);
    }
    calls++;
    try {
      return await run({ signal });
    } catch (thrown) {
      const error = NetclodeError.from(thrown, "failed");
      log.warn({ method: method.name, reason: error.message }, "call failed");
      throw error;
    } finally {
      calls--;
      idleTimer.refresh();
    }
  });
}
