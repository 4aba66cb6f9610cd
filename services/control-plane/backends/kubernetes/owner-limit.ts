// Holds an owner to their number of sessions when several replicas create at once.
import { backoffMs, sleep } from "#lib/base/waiting.js";
import type { Api } from "#lib/cluster/api.js";
import { tooManySessions } from "../../sessions/check-request.js";
import { annotationOf, LABEL, labelOf } from "./labels.js";
import type { SandboxSet } from "./stateful-sets.js";

/** About two seconds in all. If another create takes longer, the replica that ran it has probably died. */
const ATTEMPTS = 10;

/**
 * Resolves if `own`, which is being created, may become a session. Each create labels its set with the owner before
 * it counts, so of any two at least one sees the other. If there is no room for all, those with the lower ids win.
 */
export async function checkOwnerLimit(api: Api, own: SandboxSet, limit: number): Promise<void> {
  if (limit === 0) return;
  for (let attempt = 0; ; attempt++) {
    const { items } = await api.list("statefulsets", { labelSelector: `${LABEL.owner}=${labelOf(own, "owner")}` });
    const others = items.filter(
      (set) => !set.metadata.deletionTimestamp && annotationOf(set, "requestId") !== annotationOf(own, "requestId"),
    );
    if (others.length < limit) return;
    const ahead = others.filter((set) => labelOf(set, "phase") === "session" || set.metadata.name < own.metadata.name);
    if (ahead.length >= limit || attempt + 1 === ATTEMPTS) throw tooManySessions(limit, limit);
    await sleep(backoffMs(attempt, 20, 500), api.signal);
  }
}
