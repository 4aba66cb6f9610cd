// Who may do what. `isAllowed` makes every such decision.
import { type DescMethod, getOption } from "@bufbuild/protobuf";
import { NetclodeError } from "#lib/base/errors.js";
import { Action, action as actionOption } from "#proto/netclode/v1/access_pb.js";
import type { Principal } from "./principal.js";
import { isBrowser } from "./token-family.js";
import type { TokenRecord } from "./token-record.js";

/** Who asks, and for what. */
export interface Access {
  principal: Principal;
  action: Action;
}

/** What an action is done to. */
export type Target = { session: { owner: string } } | { token: TokenRecord };

/** The action that a method declares in its .proto file. For one that declares none, it is in nobody's scope. */
export function actionOf(method: DescMethod): Action {
  return getOption(method, actionOption);
}

/** Without a target, this says whether the principal may do the action to anything at all. */
export function isAllowed(principal: Principal, action: Action, target?: Target): boolean {
  if (!principal.scope.has(action)) return false;
  if (!target || principal.isAdmin) return true;
  if ("session" in target) return target.session.owner === principal.user;
  // Users manage only their own browsers, and not one that has more rights than the token that they call with.
  const { token } = target;
  return isBrowser(token) && token.user === principal.user && !token.admin;
}

/** Throws "forbidden" unless `isAllowed`. */
export function requireAllowed({ principal, action }: Access, target?: Target): void {
  if (!isAllowed(principal, action, target)) throw new NetclodeError("forbidden", refusalOf(action));
}

function refusalOf(action: Action): string {
  if (action === Action.CREATE_TOKEN) return "Only an admin may create tokens. Ask one to do it.";
  if (action === Action.UNSPECIFIED) return "This method declares no action, so nobody may call it.";
  return `Your token does not allow the action "${Action[action].toLowerCase().replaceAll("_", " ")}" here.`;
}
