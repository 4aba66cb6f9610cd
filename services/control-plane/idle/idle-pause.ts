// Pauses sessions that nobody has used for a while. Each is checked only when it could first be due.
import { hasReason, messageOf } from "../../../lib/base/errors.js";
import { formatDuration } from "../../../lib/base/units.js";
import { onAbort, sleep } from "../../../lib/base/waiting.js";
import type { Logger } from "../../../lib/host/logger.js";
import { DEAD_LINK_MS } from "../../../proto/limits.js";
import { AgentService } from "../../../proto/netclode/v1/agent_pb.js";
import { type Agents, isRunning, type RunningSandbox } from "../agents/agents.js";
import type { Backend } from "../backends/sandboxes.js";

/** The agent counts in whole seconds. */
const MIN_WAIT_MS = 500;
/** Timers overflow at 24 days. */
const MAX_WAIT_MS = 86_400_000;
/** A session whose agent does not answer is never paused, only asked again. */
const RETRY_MS = 60_000;

export interface IdlePauseParts {
  backend: Backend;
  agents: Agents;
  limitMs: number;
  log: Logger;
}

/** Runs until `signal` aborts, as it does when another replica takes over. */
export function pauseIdleSessions(parts: IdlePauseParts, signal: AbortSignal): void {
  const { backend, limitMs } = parts;
  /** A new boot or a new keep-awake time starts the wait afresh. */
  const waits = new Map<string, { key: string; controller: AbortController }>();
  const review = (id: string, firstWaitMs: number): void => {
    const sandbox = backend.get(id);
    const isReady = !signal.aborted && isRunning(sandbox) && sandbox.state.isPrepared;
    const key = isReady ? `${sandbox.state.boot} ${sandbox.keepAwakeUntil?.getTime()}` : undefined;
    const current = waits.get(id);
    if (current?.key === key) return;
    current?.controller.abort();
    waits.delete(id);
    if (key === undefined) return;
    const controller = new AbortController();
    waits.set(id, { key, controller });
    watchSession(id, current ? 0 : firstWaitMs, parts, controller.signal).catch(() => {});
  };
  const unwatch = backend.watch((id) => review(id, limitMs));
  // These may have been idle since before this replica led.
  for (const { id } of backend.list()) review(id, Math.random() * Math.min(limitMs, RETRY_MS));
  onAbort(signal, () => {
    unwatch();
    for (const id of waits.keys()) review(id, 0);
  });
}

async function watchSession(
  id: string,
  firstWaitMs: number,
  parts: IdlePauseParts,
  signal: AbortSignal,
): Promise<void> {
  for (let waitMs = firstWaitMs; ; ) {
    await sleep(Math.min(MAX_WAIT_MS, Math.max(MIN_WAIT_MS, waitMs)), signal);
    const sandbox = parts.backend.get(id);
    if (!isRunning(sandbox)) return;
    waitMs = await pauseIfDue(sandbox, parts).catch((error: unknown) => {
      if (hasReason(error, "conflict")) return 0;
      parts.log.warn({ session: id, reason: messageOf(error) }, "idle check failed");
      return Math.min(parts.limitMs, RETRY_MS);
    });
  }
}

/** Returns how long it will be until the session could be due. */
async function pauseIfDue(sandbox: RunningSandbox, { backend, agents, limitMs, log }: IdlePauseParts): Promise<number> {
  const heldUntil = Math.max(sandbox.keepAwakeUntil?.getTime() ?? 0, (sandbox.usedAt?.getTime() ?? 0) + limitMs);
  const heldMs = heldUntil - Date.now();
  if (heldMs > 0) return heldMs;
  const connection = agents.connectionTo(sandbox);
  const { idleSeconds } = await connection.call(
    AgentService.method.getActivity,
    {},
    { signal: AbortSignal.timeout(DEAD_LINK_MS) },
  );
  if (idleSeconds * 1000 < limitMs) return limitMs - idleSeconds * 1000;
  await backend.pause(sandbox.id, {
    reason: `It had been idle for ${formatDuration(limitMs)}.`,
    ifVersion: sandbox.version,
  });
  log.info({ session: sandbox.id, idleSeconds }, "session paused for being idle");
  return limitMs;
}
