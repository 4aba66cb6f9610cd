// Asks for a snapshot when a coding agent's turn ends. The copier takes one only if files have changed. Only the leader
// runs this.
import { setMaxListeners } from "node:events";
import { type Activity, isResult } from "#lib/activity/activity.js";
import { activitiesFromMessages } from "#lib/activity/activity-message.js";
import { hasReason, messageOf } from "#lib/base/errors.js";
import { KeyedSemaphore } from "#lib/base/keyed-semaphore.js";
import { Throttle } from "#lib/base/throttle.js";
import { onAbort } from "#lib/base/waiting.js";
import type { Logger } from "#lib/host/logger.js";
import { CopierService } from "#proto/netclode/v1/copier_pb.js";
import type { SessionEventListener } from "../agents/all-agent-events.js";
import type { Backend } from "../backends/backend.js";
import { withCopier } from "./copier-calls.js";
import type { SnapshotNotes } from "./snapshot-notes.js";

/** Over all sessions. */
const MAX_AT_ONCE = 4;
const MAX_ATTEMPTS = 2;
/** A new leader hears of every activity afresh. It acts only on those that its predecessor may have missed. */
const RECENT_MS = 60_000;

export interface AutomaticSnapshotParts {
  backend: Backend;
  notes: SnapshotNotes;
  /** The least time between two turns' snapshots of one session. */
  gapMs: number;
  log: Logger;
}

interface Watched {
  /** The boot of the agent that reported `activities`. */
  boot: string;
  activities: Activity[];
  /** Whether the files were recorded before the first turn of this boot. */
  hasBaseline: boolean;
  throttle: Throttle;
  /** A request that has yet to get its turn serves for all that come meanwhile. */
  isQueued: boolean;
}

/** Runs until `signal` aborts. Give the result to `followAllAgents`. */
export function takeAutomaticSnapshots(parts: AutomaticSnapshotParts, signal: AbortSignal): SessionEventListener {
  const { sandboxes } = parts.backend;
  // Each request that waits for its turn listens to it.
  setMaxListeners(0, signal);
  const turns = new KeyedSemaphore(MAX_AT_ONCE);
  const oneAtATime = new KeyedSemaphore(1);
  /** By session id. */
  const watched = new Map<string, Watched>();
  const unwatch = sandboxes.watch((id) => {
    if (sandboxes.get(id)) return;
    watched.get(id)?.throttle.cancel();
    watched.delete(id);
  });
  onAbort(signal, () => {
    unwatch();
    for (const { throttle } of watched.values()) throttle.cancel();
  });

  const request = (id: string): void => {
    const session = watched.get(id);
    if (!session || session.isQueued) return;
    session.isQueued = true;
    const take = (): Promise<void> => {
      session.isQueued = false;
      return takeAndReport(parts, id, signal);
    };
    oneAtATime.run(id, signal, () => turns.run("", signal, take)).catch(() => {});
  };

  return {
    onEvent({ id, state: { boot } }, event) {
      if (event.case !== "activity") return;
      const activities = activitiesFromMessages(event.value.activities);
      const known = watched.get(id);
      if (!known && activities.length === 0) return;
      const session = known ?? {
        boot,
        activities: activities.filter(({ since }) => since < Date.now() - RECENT_MS),
        hasBaseline: false,
        throttle: new Throttle(parts.gapMs, () => request(id)),
        isQueued: false,
      };
      watched.set(id, session);
      const before = session.boot === boot ? session.activities : [];
      const hasBaseline = session.boot === boot && session.hasBaseline;
      const isFirstSign = !hasBaseline && activities.some((now) => !before.some((was) => isSame(was, now)));
      Object.assign(session, { boot, activities, hasBaseline: hasBaseline || isFirstSign });
      if (hasTurnEnded(before, activities)) session.throttle.request();
      // This one lets the first turn be undone. It is outside the rate, so that it does not delay that turn's own.
      else if (isFirstSign) request(id);
    },
  };
}

/** Whether a program has a new result, or has stopped working without one. */
export function hasTurnEnded(before: Activity[], after: Activity[]): boolean {
  const isMidTurn = ({ state }: Activity): boolean => state === "working" || state === "blocked";
  const hasNewResult = after.some((now) => isResult(now.state) && !before.some((was) => isSame(was, now)));
  const hasStopped = (was: Activity): boolean => !after.some((now) => isSameProgram(was, now) && isMidTurn(now));
  return hasNewResult || before.filter(isMidTurn).some(hasStopped);
}

function isSameProgram(a: Activity, b: Activity): boolean {
  return a.terminal === b.terminal && (a.terminal !== "" || a.app === b.app);
}

function isSame(a: Activity, b: Activity): boolean {
  return isSameProgram(a, b) && a.state === b.state && a.since === b.since;
}

async function takeAndReport(parts: AutomaticSnapshotParts, id: string, signal: AbortSignal): Promise<void> {
  const { backend, notes, log } = parts;
  for (let attempt = 1; ; attempt++) {
    const sandbox = backend.sandboxes.get(id);
    if (!sandbox) return;
    try {
      const { snapshot } = await withCopier(backend.copiers, sandbox, { signal, onProgress() {} }, (copier) =>
        copier.call(CopierService.method.takeAutomaticSnapshot, {}, { signal }),
      );
      if (snapshot) log.info({ session: id, snapshot: snapshot.name }, "automatic snapshot taken");
      return await notes.setWarning(id, "");
    } catch (error) {
      signal.throwIfAborted();
      // Whoever has not installed restic is told so when they ask for a snapshot, and not at every turn.
      if (hasReason(error, "unsupported", "session-not-found") || !backend.sandboxes.get(id)) return;
      if (hasReason(error, "unavailable") && attempt < MAX_ATTEMPTS) continue;
      log.warn({ session: id, reason: messageOf(error) }, "automatic snapshot not taken");
      const what = hasReason(error, "limit") ? "Automatic snapshots have stopped." : "An automatic snapshot failed.";
      return notes.setWarning(id, `${what} ${messageOf(error)}`);
    }
  }
}
