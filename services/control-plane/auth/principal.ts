// Who is calling: a user, with the scope of their token and their role in each session.
import { Action } from "#proto/netclode/v1/access_pb.js";
import type { TokenRecord } from "./token-record.js";

export type Role = "owner" | "admin" | "worker" | "watcher";

export interface SessionKey {
  id: string;
  owner: string;
}

export interface Principal {
  /** For a link, which stands for no user, this is "link:" and its token's id. */
  user: string;
  /** An admin reaches every session and token. */
  isAdmin: boolean;
  /** The actions that the token allows. In a session, the role must allow them too. */
  scope: ReadonlySet<Action>;
  token: TokenRecord;
  /** As of now, since a share can end during a call. Undefined if the principal has no way into the session. */
  roleIn(session: SessionKey): Role | undefined;
}

/** Says what a user may do in a session that is not theirs. */
export interface SharedRoles {
  roleOf(sessionId: string, user: string): "worker" | "watcher" | undefined;
}

// A new action is allowed to nobody until it is added to a role or a scope here.

const WORKER = [Action.WATCH, Action.TYPE, Action.FILES, Action.PORTS, Action.PAUSE_AND_RESUME, Action.UNDO];
const OWNER = [...WORKER, Action.MANAGE];

export const ROLE_ACTIONS: Readonly<Record<Role, ReadonlySet<Action>>> = {
  watcher: new Set([Action.WATCH]),
  worker: new Set(WORKER),
  owner: new Set(OWNER),
  admin: new Set(OWNER),
};

const SIGN_IN_SCOPE = new Set([Action.SIGN_IN]);
const LINK_SCOPE = new Set([Action.DESCRIBE, ...OWNER]);
const NARROWED_SCOPE = new Set([...LINK_SCOPE, Action.MANAGE_TOKENS, Action.CREATE_TOKEN]);
const USER_SCOPE = new Set([
  ...NARROWED_SCOPE,
  Action.CREATE_SESSION,
  Action.MANAGE_NOTIFICATIONS,
  Action.MANAGE_SECRETS,
]);
const ADMIN_SCOPE = new Set([...USER_SCOPE, Action.AUDIT]);

export function principalOf(token: TokenRecord, shares: SharedRoles): Principal {
  return {
    user: holderOf(token),
    isAdmin: token.admin,
    scope: scopeOf(token),
    token,
    roleIn: (session) => roleOf(token, session, shares),
  };
}

/** What the holder of a token is called, to other viewers and in the audit trail. */
export function holderOf({ id, user, madeFor }: TokenRecord): string {
  return madeFor === "link" ? `link:${id}` : user;
}

function scopeOf({ kind, admin, madeFor, scope }: TokenRecord): ReadonlySet<Action> {
  if (kind === "sign-in-code") return SIGN_IN_SCOPE;
  if (madeFor === "link") return LINK_SCOPE;
  if (scope) return NARROWED_SCOPE;
  return admin ? ADMIN_SCOPE : USER_SCOPE;
}

function roleOf({ user, admin, scope }: TokenRecord, { id, owner }: SessionKey, shares: SharedRoles): Role | undefined {
  if (!scope) {
    if (owner === user) return "owner";
    return admin ? "admin" : shares.roleOf(id, user);
  }
  if (scope.sessionId !== undefined && scope.sessionId !== id) return undefined;
  const role = scope.isGranted || owner === user ? "worker" : shares.roleOf(id, user);
  return role && scope.isReadOnly ? "watcher" : role;
}
