// Finds the session that a user means by a name, OWNER/NAME, an id or a prefix of one.
import { distance } from "fastest-levenshtein";
import { NetclodeError } from "../../../lib/base/errors.js";
import { printable } from "../../../lib/base/printable.js";
import { isOwnerAndName, nameFor } from "../../../lib/base/session-names.js";
import type { Backend, Sandbox } from "../backends/sandboxes.js";
import { NAME_FORM } from "./check-request.js";

export interface User {
  user: string;
  admin: boolean;
}

export function mayReach(caller: User, sandbox: Sandbox): boolean {
  return caller.admin || sandbox.owner === caller.user;
}

/** Another user's session gets the same answer as one that does not exist. */
export async function findSandbox(backend: Backend, caller: User, typed: string): Promise<Sandbox> {
  const wanted = typed.trim().toLowerCase();
  if (!wanted) throw new NetclodeError("invalid", "Name a session. See `netclode ls`.");
  const byId = backend.get(wanted);
  if (byId && mayReach(caller, byId)) return byId;

  const visible = backend.list().filter((sandbox) => mayReach(caller, sandbox));
  const [owner = "", name = ""] = isOwnerAndName(wanted) ? wanted.split("/") : [caller.user, wanted];
  const isNamed = (sandbox: Sandbox): boolean => sandbox.owner === owner && sandbox.name.toLowerCase() === name;
  const known = visible.find(isNamed);
  if (known) return known;

  // Another replica may have made it just now, and an exact match beats the looser ones below.
  const fresh = NAME_FORM.test(name) ? await backend.refresh(name, owner) : undefined;
  if (fresh && mayReach(caller, fresh) && (isNamed(fresh) || fresh.id === wanted)) return fresh;

  const namesakes = visible.filter((sandbox) => sandbox.name.toLowerCase() === wanted);
  const matches = namesakes.length > 0 ? namesakes : visible.filter(({ id }) => id.startsWith(wanted));
  const shown = printable(typed.trim(), 80);
  if (matches.length > 1) {
    const some = matches.slice(0, 4).map((sandbox) => `${sandbox.id} (${nameFor(caller.user, sandbox)})`);
    throw new NetclodeError(
      "invalid",
      `"${shown}" fits ${matches.length} sessions, such as ${some.join(", ")}. Give the id or OWNER/NAME.`,
    );
  }
  if (matches[0]) return matches[0];
  const guess = nearest(
    wanted.slice(0, 130),
    visible.flatMap((sandbox) => [sandbox.name, sandbox.id, `${sandbox.owner}/${sandbox.name}`]),
  );
  throw new NetclodeError(
    "session-not-found",
    `There is no session "${shown}". ${guess ? `Did you mean "${guess}"?` : "See `netclode ls`."}`,
  );
}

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
