// Follows the event stream of one agent, through broken connections.
import { hasReason, NetclodeError } from "#lib/base/errors.js";
import { backoffMs, onAbort, sleep } from "#lib/base/waiting.js";
import { Stream } from "#lib/rpc/stream.js";
import { AgentService, type WatchEventsResponse } from "#proto/netclode/v1/agent_pb.js";
import type { RunningSandbox } from "../backends/sandboxes.js";
import type { Agents } from "./agents.js";

const FIRST_RETRY_MS = 500;
const MAX_RETRY_MS = 60_000;
/** An agent runs in the user's sandbox and may be hostile, so at most 100 of its events are read each second. */
const MIN_EVENT_GAP_MS = 10;

export interface EventListener {
  /** As in `WatchEventsRequest`. */
  idleAfterSeconds: number;
  onEvent(event: WatchEventsResponse["event"]): void;
  /** The stream has broken. It will be opened again, after the last event that arrived. */
  onError(error: NetclodeError): void;
}

/** Throws when `signal` aborts, and "unsupported" if the agent is too old to have events. It never returns. */
export async function followEvents(
  agents: Agents,
  sandbox: RunningSandbox,
  listener: EventListener,
  signal: AbortSignal,
): Promise<never> {
  const method = AgentService.method.watchEvents;
  let cursor = "";
  let failures = 0;
  for (;;) {
    const openedAt = performance.now();
    const channel = agents.openQuietChannel(sandbox, method);
    const stopListening = onAbort(signal, (error) => channel.abort(error));
    try {
      const stream = new Stream(channel, method.output, method.input);
      stream.send({ cursor, idleAfterSeconds: listener.idleAfterSeconds });
      channel.end();
      for await (const response of stream) {
        cursor = response.cursor;
        listener.onEvent(response.event);
        await sleep(MIN_EVENT_GAP_MS, signal);
      }
    } catch (error) {
      signal.throwIfAborted();
      if (hasReason(error, "unsupported")) throw error;
      listener.onError(NetclodeError.from(error));
    } finally {
      stopListening();
      channel.abort();
    }
    if (performance.now() - openedAt > MAX_RETRY_MS) failures = 0;
    await sleep(backoffMs(failures, FIRST_RETRY_MS, MAX_RETRY_MS), signal);
    failures++;
  }
}
