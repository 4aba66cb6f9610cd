// Who is calling: a user, with the scope of their token.
import { Action } from "#proto/netclode/v1/access_pb.js";
import type { TokenRecord } from "./token-record.js";

export interface Principal {
  user: string;
  /** An admin's scope reaches every session and token. Anyone else's reaches only their own. */
  isAdmin: boolean;
  /** The actions that the token allows. */
  scope: ReadonlySet<Action>;
  token: TokenRecord;
}

/** A new action is allowed to nobody until it is added to a scope here. */
const USER_SCOPE: ReadonlySet<Action> = new Set([
  Action.DESCRIBE,
  Action.MANAGE_TOKENS,
  Action.CREATE_SESSION,
  Action.MANAGE_NOTIFICATIONS,
  Action.MANAGE_SECRETS,
  Action.WATCH,
  Action.TYPE,
  Action.FILES,
  Action.PORTS,
  Action.PAUSE_AND_RESUME,
  Action.MANAGE,
]);
const ADMIN_SCOPE: ReadonlySet<Action> = new Set([...USER_SCOPE, Action.CREATE_TOKEN]);
const SIGN_IN_SCOPE: ReadonlySet<Action> = new Set([Action.SIGN_IN]);

export function principalOf(token: TokenRecord): Principal {
  return { user: token.user, isAdmin: token.admin, scope: scopeOf(token), token };
}

/** If a token ever stores a narrower scope, `Tokens.issueChild` must hand that on, or a browser could widen it. */
function scopeOf({ kind, admin }: TokenRecord): ReadonlySet<Action> {
  if (kind === "sign-in-code") return SIGN_IN_SCOPE;
  return admin ? ADMIN_SCOPE : USER_SCOPE;
}
