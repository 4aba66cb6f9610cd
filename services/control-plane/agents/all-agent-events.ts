// Follows the event stream of every ready session, and hands the events to the leader's tasks. Only the leader runs
// this.
import { onAbort, sleep } from "#lib/base/waiting.js";
import type { Logger } from "#lib/host/logger.js";
import type { WatchEventsResponse } from "#proto/netclode/v1/agent_pb.js";
import { isRunning, type RunningSandbox, type Sandboxes } from "../backends/sandboxes.js";
import { type EventListener, followEvents } from "./agent-events.js";
import type { Agents } from "./agents.js";

/** A new leader dials the agents this far apart, so that the handshakes do not hold up its other work. */
const DIAL_GAP_MS = 5;
const MAX_UINT32 = 2 ** 32 - 1;

export interface SessionEventListener {
  /** `sandbox` is as it was when the stream opened. */
  onEvent(sandbox: RunningSandbox, event: WatchEventsResponse["event"]): void;
  /** The agent is of the first release, which has no events. */
  onNoEvents?(sandbox: RunningSandbox): void;
}

export interface AllEventsParts {
  sandboxes: Sandboxes;
  agents: Agents;
  /** How long a sandbox must have been left alone for its agent to call it idle. With zero, none does. */
  idleAfterMs: number;
  log: Logger;
}

/** Runs until `signal` aborts, as it does when another replica takes over. */
export function followAllAgents(parts: AllEventsParts, listeners: SessionEventListener[], signal: AbortSignal): void {
  const { sandboxes } = parts;
  /** By session id. */
  const streams = new Map<string, { boot: string; controller: AbortController }>();

  const update = (id: string, delayMs: number): void => {
    const sandbox = sandboxes.get(id);
    const isReady = !signal.aborted && isRunning(sandbox) && sandbox.state.isPrepared;
    if (isReady && streams.get(id)?.boot === sandbox.state.boot) return;
    streams.get(id)?.controller.abort();
    streams.delete(id);
    if (!isReady) return;
    const controller = new AbortController();
    streams.set(id, { boot: sandbox.state.boot, controller });
    void follow(sandbox, delayMs, parts, listeners, controller.signal);
  };

  const unwatch = sandboxes.watch((id) => update(id, 0));
  for (const { id } of sandboxes.list()) update(id, streams.size * DIAL_GAP_MS);
  onAbort(signal, () => {
    unwatch();
    for (const { controller } of streams.values()) controller.abort();
  });
}

async function follow(
  sandbox: RunningSandbox,
  delayMs: number,
  { agents, idleAfterMs, log }: AllEventsParts,
  listeners: SessionEventListener[],
  signal: AbortSignal,
): Promise<void> {
  const toAll: EventListener = {
    idleAfterSeconds: Math.min(MAX_UINT32, Math.ceil(idleAfterMs / 1000)),
    onEvent(event) {
      for (const listener of listeners) listener.onEvent(sandbox, event);
    },
    onError: (error) => log.warn({ session: sandbox.id, reason: error.message }, "event stream broken"),
  };
  try {
    await sleep(delayMs, signal);
    await followEvents(agents, sandbox, toAll, signal);
  } catch {
    if (signal.aborted) return;
    for (const listener of listeners) listener.onNoEvents?.(sandbox);
  }
}
