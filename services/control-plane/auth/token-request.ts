// Decides the scope of a token that someone asks for.
import { NetclodeError } from "#lib/base/errors.js";
import type { Principal, SessionKey } from "./principal.js";
import type { TokenScope } from "./token-record.js";

export interface TokenRequest {
  user: string;
  admin: boolean;
  /** Zero is as long as the caller may give. */
  lifetimeMs: number;
  /** One that the caller can see. */
  session?: SessionKey | undefined;
  isReadOnly?: boolean;
}

/** Undefined for a token with all its user's rights. Throws if the caller may not make the token. */
export function scopeFor(caller: Principal, request: TokenRequest): TokenScope | undefined {
  const { user, admin, session, isReadOnly = false } = request;
  const isNarrowed = session !== undefined || isReadOnly;
  if (caller.isAdmin) {
    if (admin && isNarrowed)
      throw new NetclodeError("invalid", "An admin's token cannot be limited to a session or to watching.");
    const isGranted = session !== undefined && session.owner !== user;
    return isNarrowed ? { sessionId: session?.id, isReadOnly, isGranted } : undefined;
  }
  if (admin || user !== caller.user) {
    throw new NetclodeError(
      "forbidden",
      `Only an admin may create a token for ${admin ? "an admin" : "another user"}. You are ${caller.user}.`,
    );
  }
  const own = caller.token.scope;
  if (!isNarrowed) return own;
  return {
    sessionId: own?.sessionId ?? session?.id,
    isReadOnly: isReadOnly || own?.isReadOnly === true,
    isGranted: own?.isGranted ?? false,
  };
}
