// Finds the session that a user means by a name, OWNER/NAME, an id or a prefix of one.
import { distance } from "fastest-levenshtein";
import { NetclodeError } from "#lib/base/errors.js";
import { printable } from "#lib/base/printable.js";
import { isOwnerAndName, MIN_ID_PREFIX_LENGTH, nameFor } from "#lib/base/session-names.js";
import { Action } from "#proto/netclode/v1/access_pb.js";
import { isAllowed } from "../auth/permissions.js";
import type { Principal } from "../auth/principal.js";
import type { Sandbox, Sandboxes } from "../backends/sandboxes.js";
import { NAME_FORM } from "./check-request.js";

/** To a principal who may not watch a session, it does not exist. */
export function isVisibleTo(principal: Principal, session: Sandbox): boolean {
  return isAllowed(principal, Action.WATCH, { session });
}

/**
 * A session that the caller may not see gets the same answer as one that does not exist. If `typed` names it exactly,
 * `onHidden` hears of it first, and may bring the caller's role up to date.
 */
export async function findSandbox(
  sandboxes: Sandboxes,
  caller: Principal,
  typed: string,
  onHidden: (session: Sandbox) => Promise<void>,
): Promise<Sandbox> {
  const wanted = typed.trim().toLowerCase();
  if (!wanted) throw new NetclodeError("invalid", "Name a session. See `netclode ls`.");
  const byId = sandboxes.get(wanted);
  if (byId && isVisibleTo(caller, byId)) return byId;

  const [owner = "", name = ""] = isOwnerAndName(wanted) ? wanted.split("/") : [caller.user, wanted];
  const isNamed = (sandbox: Sandbox): boolean => sandbox.owner === owner && sandbox.name.toLowerCase() === name;
  const known = sandboxes.list().find(isNamed);
  if (known && isVisibleTo(caller, known)) return known;

  // Another replica may have made it just now, and an exact match beats the looser ones below.
  const fresh = NAME_FORM.test(name) ? await sandboxes.refresh(name, owner) : undefined;
  if (fresh && (isNamed(fresh) || fresh.id === wanted)) {
    if (!isVisibleTo(caller, fresh)) await onHidden(fresh);
    if (isVisibleTo(caller, fresh)) return fresh;
  }

  const visible = sandboxes.list().filter((sandbox) => isVisibleTo(caller, sandbox));
  // Anyone can share a session of any name with the caller, so a bare name or a letter or two must not find that.
  const chosen = visible.filter((sandbox) => !isSharedWith(caller, sandbox));
  const sameName = chosen.filter((sandbox) => sandbox.name.toLowerCase() === wanted);
  const byPrefix = wanted.length < MIN_ID_PREFIX_LENGTH ? chosen : visible;
  const matches = sameName.length > 0 ? sameName : byPrefix.filter(({ id }) => id.startsWith(wanted));
  const shown = printable(typed.trim(), 80);
  if (matches.length > 1) {
    const some = matches.slice(0, 4).map((sandbox) => `${sandbox.id} (${nameFor(caller.user, sandbox)})`);
    throw new NetclodeError(
      "invalid",
      `"${shown}" fits ${matches.length} sessions, such as ${some.join(", ")}. Give the id or OWNER/NAME.`,
    );
  }
  if (matches[0]) return matches[0];
  const fullName = (sandbox: Sandbox): string => `${sandbox.owner}/${sandbox.name}`;
  const shared = visible.find((sandbox) => sandbox.name.toLowerCase() === wanted);
  const spellings = [
    ...chosen.map((sandbox) => sandbox.name),
    ...visible.flatMap((sandbox) => [sandbox.id, fullName(sandbox)]),
  ];
  const guess = shared ? fullName(shared) : nearest(wanted.slice(0, 130), spellings);
  throw new NetclodeError(
    "session-not-found",
    `There is no session "${shown}". ${guess ? `Did you mean "${guess}"?` : "See `netclode ls`."}`,
  );
}

/** Whether it is another user's, and the caller reaches it only through a share. */
function isSharedWith({ user, isAdmin, token }: Principal, { owner }: Sandbox): boolean {
  return owner !== user && !isAdmin && token.scope?.sessionId === undefined;
}

/** The candidate that `wanted` is most likely a mistyping or the start of, if any is close enough. */
function nearest(wanted: string, candidates: string[]): string | undefined {
  let best: string | undefined;
  let bestDistance = wanted.length < 4 ? 2 : 3;
  for (const candidate of candidates) {
    const lower = candidate.toLowerCase();
    const apart = lower.startsWith(wanted) ? 1 : distance(wanted, lower);
    if (apart >= bestDistance) continue;
    best = candidate;
    bestDistance = apart;
  }
  return best;
}
