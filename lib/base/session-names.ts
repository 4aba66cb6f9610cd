// How users name a session, and the stricter rule for commands that destroy data or let others in.
//
// The control plane and the SDK both apply that rule, so that it holds when either of them is older.
import { NetclodeError } from "./errors.js";
import { printable } from "./printable.js";

/** A shorter prefix could match a session's id by accident, through a slip of the keyboard. */
export const MIN_ID_PREFIX_LENGTH = 4;

interface NamedSession {
  id: string;
  name: string;
  owner: string;
}

/** Whether `typed` has the form OWNER/NAME. Neither part can hold a slash itself. */
export function isOwnerAndName(typed: string): boolean {
  return /^[^/]+\/[^/]+$/.test(typed.trim());
}

/** What `user` should call the session: its name if it is their own, and otherwise OWNER/NAME. */
export function nameFor(user: string, { name, owner }: NamedSession): string {
  return owner === user || owner === "" ? name : `${owner}/${name}`;
}

/** Throws unless `typed`, by which `session` was found, is the user's own name, OWNER/NAME, or enough of the id. */
export function requireExactName(typed: string, session: NamedSession, user: string, verb = "delete"): void {
  const wanted = typed.trim().toLowerCase();
  const isName = wanted === session.name.toLowerCase();
  const isEnoughOfId = wanted.length >= MIN_ID_PREFIX_LENGTH && session.id.startsWith(wanted);
  const isOwnName = isName && session.owner === user;
  if (isOwnName || isEnoughOfId || wanted === session.id || isOwnerAndName(wanted)) return;

  const shown = printable(typed.trim(), 80);
  const exact = nameFor(user, session);
  const problem = isName
    ? `You have no session "${shown}". That one belongs to ${session.owner}.`
    : `There is no session "${shown}", and that is too little of an id to ${verb} by.`;
  throw new NetclodeError("invalid", `${problem} If you mean ${exact} (${session.id}), give "${exact}".`);
}
