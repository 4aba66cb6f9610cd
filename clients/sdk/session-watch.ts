// Follows sessions on one stream, as the control plane pushes their changes. Callers run it in a reconnect loop.
import { NetclodeError } from "#lib/base/errors.js";
import { SessionService } from "#proto/netclode/v1/session_pb.js";
import { type Session, toSession } from "./session.js";
import type { Attempt } from "./transport/reconnect.js";
import type { Rpc } from "./transport/rpc.js";

/**
 * Calls `onSessions` with all of them, oldest first, at the start and after each change, until it returns
 * something. `only` is a session's id, or "" for all.
 */
export async function followSessions<Result>(
  rpc: Rpc,
  only: string,
  attempt: Attempt,
  onSessions: (sessions: Session[]) => Result | undefined | Promise<Result | undefined>,
): Promise<Result> {
  const stream = await rpc.open(SessionService.method.watchSessions, attempt);
  stream.send({ session: only });
  stream.channel.end();
  const known = new Map<string, Session>();
  let hasChanged = true;
  for await (const { sessions, deletedIds, synced } of stream) {
    attempt.heard();
    for (const session of sessions) known.set(session.id, toSession(session));
    for (const id of deletedIds) known.delete(id);
    if (sessions.length > 0 || deletedIds.length > 0) hasChanged = true;
    if (!synced || !hasChanged) continue;
    hasChanged = false;
    const result = await onSessions([...known.values()].sort((a, b) => a.createdAt.localeCompare(b.createdAt)));
    if (result !== undefined) return result;
  }
  throw new NetclodeError("unavailable", "The control plane ended the watch.");
}
