// The tokens that belong to one session.
import { messageOf } from "#lib/base/errors.js";
import { onAbort } from "#lib/base/waiting.js";
import type { Logger } from "#lib/host/logger.js";
import type { TokenRecord } from "../auth/token-record.js";
import type { Tokens } from "../auth/tokens.js";
import type { Sandboxes } from "../backends/sandboxes.js";

/** A session's links, and the tokens with which an admin has let others in, without what those have made. */
export function grantsTo(tokens: Tokens, sessionId: string): TokenRecord[] {
  return tokens
    .all()
    .filter(({ scope }) => scope?.sessionId === sessionId && scope.isGranted)
    .filter(({ madeFor, parentId }) => madeFor === "link" || parentId === undefined);
}

/** They reach nothing any more, and would count against their users' limit. Only the leader runs this. */
export function removeTokensOfDeletedSessions(
  tokens: Tokens,
  sandboxes: Sandboxes,
  log: Logger,
  signal: AbortSignal,
): void {
  const removeIfDeleted = async (id: string): Promise<void> => {
    if (sandboxes.get(id)) return;
    const own = tokens.all().filter(({ scope }) => scope?.sessionId === id);
    try {
      // This replica may just not have heard of the session yet.
      if (own.length === 0 || (await sandboxes.refresh(id, ""))) return;
      for (const token of own) await tokens.remove(token.id);
    } catch (error) {
      log.warn({ session: id, reason: messageOf(error) }, "cannot remove a deleted session's tokens");
    }
  };
  onAbort(signal, sandboxes.watch(removeIfDeleted));
  for (const id of new Set(tokens.all().flatMap(({ scope }) => scope?.sessionId ?? []))) void removeIfDeleted(id);
}
