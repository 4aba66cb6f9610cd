// Waits for a session that has been asked to start or to pause, whatever else is done to it meanwhile.
import { NetclodeError } from "#lib/base/errors.js";
import { onAbort } from "#lib/base/waiting.js";
import { SLOW_ANSWER_MS } from "#proto/limits.js";
import type { Session } from "./session.js";
import { followSessions } from "./session-watch.js";
import { ReconnectLoop } from "./transport/reconnect.js";
import type { CallOptions, Rpc } from "./transport/rpc.js";

/** A wait survives a restart of the control plane, but fails once that has been unreachable for this long. */
const MAX_OUTAGE_MS = 60_000;
/** How long the replica that serves the watch gets to hear of a change that was made through another. */
const REPLICA_LAG_MS = 2_000;

export interface WaitOptions extends CallOptions {
  /**
   * Called at each change while the call waits for the session to start or pause. `statusReason` says what it waits
   * for.
   */
  onProgress?: ((session: Session) => void) | undefined;
}

type Goal = "ready" | "paused";

/**
 * `first` is the session as the request to start or pause it returned it. The control plane turns a start or a pause
 * that takes too long into the status "error", so the wait needs no limit of its own.
 *
 * @internal
 */
export async function waitForStatus(rpc: Rpc, goal: Goal, first: Session, options: WaitOptions): Promise<Session> {
  if (hasReached(goal, first)) return first;
  options.onProgress?.(first);

  const wait = new AbortController();
  const stopListening = onAbort(options.signal, (error) => wait.abort(error));
  let hasSeenItBegin = false;
  let conflictTimer: ReturnType<typeof setTimeout> | undefined;
  let brokenAt: number | undefined;
  let slowTimer: ReturnType<typeof setTimeout> | undefined = setTimeout(() => rpc.reportWait(), SLOW_ANSWER_MS);
  const statusOnTheWay = goal === "ready" ? "starting" : "pausing";

  const onSessions = ([session]: Session[]): Session | undefined => {
    brokenAt = undefined;
    clearTimeout(slowTimer);
    slowTimer = undefined;
    if (!session) throw new NetclodeError("session-not-found", `Session ${first.name} was deleted.`);
    if (hasReached(goal, session)) return session;
    if (session.status === statusOnTheWay) {
      hasSeenItBegin = true;
      clearTimeout(conflictTimer);
      options.onProgress?.(session);
    } else if (hasSeenItBegin) {
      throw conflictError(goal, session);
    } else {
      // Either the request was undone before the watch began, or this replica has yet to hear of it.
      conflictTimer ??= setTimeout(() => wait.abort(conflictError(goal, session)), REPLICA_LAG_MS);
    }
    return undefined;
  };
  const onBreak = (error: NetclodeError): void => {
    brokenAt ??= Date.now();
    slowTimer ??= setTimeout(() => rpc.reportWait(), SLOW_ANSWER_MS);
    if (Date.now() - brokenAt > MAX_OUTAGE_MS) throw error;
  };

  try {
    return await new ReconnectLoop().run(
      (attempt) => followSessions(rpc, first.id, attempt, onSessions),
      onBreak,
      wait.signal,
    );
  } finally {
    clearTimeout(conflictTimer);
    clearTimeout(slowTimer);
    stopListening();
  }
}

/** Throws for a session that has failed. */
function hasReached(goal: Goal, { name, status, statusReason }: Session): boolean {
  if (status === "error") throw new NetclodeError("session-failed", `Session ${name} has failed: ${statusReason}`);
  return status === goal;
}

function conflictError(goal: Goal, { name, status, statusReason }: Session): NetclodeError {
  const what = goal === "ready" ? "paused" : "resumed";
  const why = status === "paused" ? statusReason : "";
  return new NetclodeError("conflict", `Session ${name} was ${what} meanwhile. ${why}`.trim());
}
