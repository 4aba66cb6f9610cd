// Pauses sessions that nobody has used for a while. Only the leader runs this.
//
// Each agent says on its event stream when its sandbox has become idle. The leader then waits out any keep-awake,
// asks the agent once more, since the event may be old by then, and pauses the session. An agent of the first release
// has no events, so it is asked each time that its session could first be due.
import { hasReason, messageOf } from "#lib/base/errors.js";
import { formatDuration } from "#lib/base/units.js";
import { abortable, Deferred, onAbort, sleep } from "#lib/base/waiting.js";
import type { Logger } from "#lib/host/logger.js";
import { DEAD_CONNECTION_MS } from "#proto/limits.js";
import { AgentService } from "#proto/netclode/v1/agent_pb.js";
import { type EventListener, followEvents } from "../agents/agent-events.js";
import type { Agents } from "../agents/agents.js";
import { isRunning, type RunningSandbox, type Sandboxes } from "../backends/sandboxes.js";

/** The agent counts in whole seconds, so asking again sooner gains nothing. */
const MIN_WAIT_MS = 500;
/** Timers overflow at 24 days. */
const MAX_WAIT_MS = 86_400_000;
/** When the last question fails. A session is never paused without an answer, so one with a frozen agent stays up. */
const RETRY_MS = 60_000;
/** A new leader spreads its connections to all the agents over this time. */
const SPREAD_MS = 60_000;
const MAX_UINT32 = 2 ** 32 - 1;

export interface IdlePauseParts {
  sandboxes: Sandboxes;
  agents: Agents;
  /** How long a session must have been idle. */
  limitMs: number;
  log: Logger;
}

/** Runs until `signal` aborts, as it does when another replica takes over. */
export function pauseIdleSessions(parts: IdlePauseParts, signal: AbortSignal): void {
  const { sandboxes, limitMs } = parts;
  /** One task for each ready session, by id. A change of its `key`, the boot and the keep-awake time, restarts it. */
  const tasks = new Map<string, { key: string; controller: AbortController }>();
  const update = (id: string, delayMs: number): void => {
    const sandbox = sandboxes.get(id);
    const isReady = !signal.aborted && isRunning(sandbox) && sandbox.state.isPrepared;
    const key = isReady ? `${sandbox.state.boot} ${sandbox.keepAwakeUntil?.getTime()}` : "";
    if (tasks.get(id)?.key === key) return;
    tasks.get(id)?.controller.abort();
    tasks.delete(id);
    if (!isReady) return;
    const controller = new AbortController();
    tasks.set(id, { key, controller });
    pauseWhenIdle(sandbox, delayMs, parts, controller.signal).catch(() => {});
  };
  const unwatch = sandboxes.watch((id) => update(id, 0));
  for (const { id } of sandboxes.list()) update(id, Math.random() * Math.min(limitMs, SPREAD_MS));
  onAbort(signal, () => {
    unwatch();
    for (const { controller } of tasks.values()) controller.abort();
  });
}

/** Throws when `signal` aborts, which it does once the session is paused. */
async function pauseWhenIdle(
  sandbox: RunningSandbox,
  delayMs: number,
  parts: IdlePauseParts,
  signal: AbortSignal,
): Promise<void> {
  const { sandboxes, limitMs, log } = parts;
  await wait(delayMs, signal);
  const untilIdle = watchIdleEvents(sandbox, parts, signal);
  for (;;) {
    await untilIdle();
    const latest = sandboxes.get(sandbox.id);
    if (!isRunning(latest)) return;
    const waitMs = await pauseIfDue(latest, parts).catch((error: unknown) => {
      if (hasReason(error, "conflict")) return 0;
      log.warn({ session: sandbox.id, reason: messageOf(error) }, "idle check failed");
      return Math.min(limitMs, RETRY_MS);
    });
    await wait(waitMs, signal);
  }
}

/** The result waits until the agent's latest word is "idle". For an agent that has no events, it does not wait. */
function watchIdleEvents(
  sandbox: RunningSandbox,
  { agents, limitMs, log }: IdlePauseParts,
  signal: AbortSignal,
): () => Promise<void> {
  let mayBeIdle = false;
  let nextChange = new Deferred();
  const setMayBeIdle = (value: boolean): void => {
    mayBeIdle = value;
    nextChange.resolve();
    nextChange = new Deferred();
  };
  const listener: EventListener = {
    idleAfterSeconds: Math.min(MAX_UINT32, Math.ceil(limitMs / 1000)),
    onEvent(event) {
      if (event.case === "idle") setMayBeIdle(event.value.isIdle);
    },
    onError: (error) => log.warn({ session: sandbox.id, reason: error.message }, "event stream broken"),
  };
  followEvents(agents, sandbox, listener, signal).catch(() => {
    if (!signal.aborted) setMayBeIdle(true);
  });
  return async () => {
    while (!mayBeIdle) await abortable(nextChange.promise, signal);
  };
}

/** Returns how long it will be until the session could be due. */
async function pauseIfDue(sandbox: RunningSandbox, parts: IdlePauseParts): Promise<number> {
  const { sandboxes, agents, limitMs, log } = parts;
  const heldUntil = Math.max(sandbox.keepAwakeUntil?.getTime() ?? 0, (sandbox.usedAt?.getTime() ?? 0) + limitMs);
  const heldMs = heldUntil - Date.now();
  if (heldMs > 0) return heldMs;
  const connection = agents.connectionTo(sandbox);
  const { idleSeconds } = await connection.call(
    AgentService.method.getActivity,
    {},
    { signal: AbortSignal.timeout(DEAD_CONNECTION_MS) },
  );
  if (idleSeconds * 1000 < limitMs) return limitMs - idleSeconds * 1000;
  await sandboxes.pause(sandbox.id, {
    reason: `It had been idle for ${formatDuration(limitMs)}.`,
    ifVersion: sandbox.version,
  });
  log.info({ session: sandbox.id, idleSeconds }, "session paused for being idle");
  return limitMs;
}

function wait(ms: number, signal: AbortSignal): Promise<void> {
  return sleep(Math.min(MAX_WAIT_MS, Math.max(MIN_WAIT_MS, ms)), signal);
}
