// Who may do what. `isAllowed` makes every such decision.
import { type DescMethod, getOption } from "@bufbuild/protobuf";
import { NetclodeError } from "#lib/base/errors.js";
import { nameFor } from "#lib/base/session-names.js";
import { Action, action as actionOption } from "#proto/netclode/v1/access_pb.js";
import { type Principal, ROLE_ACTIONS, type SessionKey } from "./principal.js";
import { isRevokedBy } from "./token-family.js";
import type { TokenRecord } from "./token-record.js";

export type NamedSession = SessionKey & { name: string };

/** Who asks, and for what. */
export interface Access {
  principal: Principal;
  action: Action;
  /** Hears of the session that the request names, whether or not the principal may reach it. */
  onSession?(session: NamedSession): void;
}

/** What an action is done to. */
export type Target = { session: SessionKey } | { token: TokenRecord };

/** The action that a method declares in its .proto file. For one that declares none, it is in nobody's scope. */
export function actionOf(method: DescMethod): Action {
  return getOption(method, actionOption);
}

/** Without a target, this says whether the token allows the action at all. */
export function isAllowed(principal: Principal, action: Action, target?: Target): boolean {
  if (!principal.scope.has(action)) return false;
  if (!target) return true;
  if ("token" in target) return principal.isAdmin || isOwnToken(principal.token, target.token);
  const role = principal.roleIn(target.session);
  return role !== undefined && ROLE_ACTIONS[role].has(action);
}

/** A link shows one terminal. Everyone else who may watch a session sees all of them. */
export function maySeeTerminal({ token }: Principal, terminal: string): boolean {
  return (token.scope?.terminal ?? terminal) === terminal;
}

/** Throws "forbidden" unless `isAllowed`. */
export function requireAllowed({ principal, action }: Access, session?: NamedSession): void {
  if (!isAllowed(principal, action)) throw new NetclodeError("forbidden", whyNotInScope(principal, action));
  if (session && !isAllowed(principal, action, { session }))
    throw new NetclodeError("forbidden", whyNotInRole(principal, session));
}

/** Users manage the tokens that they have made or signed in with, and none that has more rights than the caller's. */
function isOwnToken(caller: TokenRecord, token: TokenRecord): boolean {
  const isMadeByUser = token.parentId !== undefined || token.madeFor === "sign-on";
  if (!isMadeByUser || token.user !== caller.user || token.admin) return false;
  return !caller.scope || isRevokedBy(token, caller.id);
}

function whyNotInScope({ token }: Principal, action: Action): string {
  if (action === Action.UNSPECIFIED) return "This method declares no action, so nobody may call it.";
  if (action === Action.AUDIT) return "Only an admin may read the audit trail.";
  const refusal = `does not allow the action "${Action[action].toLowerCase().replaceAll("_", " ")}"`;
  if (!token.scope) return `Your token ${refusal} here.`;
  return `Your token is limited to ${token.scope.isReadOnly ? "watching" : "one session"}, and ${refusal}.`;
}

function whyNotInRole(principal: Principal, session: NamedSession): string {
  const name = nameFor(principal.user, session);
  const role = principal.roleIn(session);
  if (!role) return `Session ${name} is no longer shared with you.`;
  const subject = principal.token.scope ? "This token" : "You";
  if (role === "watcher") return `${subject} may only watch the terminals of ${name}.`;
  return `${subject} may work in ${name}, but not delete, fork or share it, make its ports public, delete its snapshots, or change its variables or network rules.`;
}
