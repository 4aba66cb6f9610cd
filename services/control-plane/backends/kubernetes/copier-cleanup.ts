// Deletes the pods of copiers that are of no more use. Only the leader runs this.
import { messageOf } from "#lib/base/errors.js";
import { sleep } from "#lib/base/waiting.js";
import { type Api, type Stored, unless } from "#lib/cluster/api.js";
import type { Logger } from "#lib/host/logger.js";
import { type CopierState, copierStateOf } from "./copier-status.js";
import type { Inventory } from "./inventory.js";
import { labelOf } from "./labels.js";
import { SLOW_WORK_MS } from "./wait-reason.js";

const ROUND_MS = 1_000;
/** How long a pod may stay in each state. */
const KEEP_MS: Partial<Record<CopierState["kind"], number>> = {
  spent: 0,
  // Whoever started it has yet to learn why it failed.
  failed: 30_000,
  // Whoever started it has given up by then.
  pending: SLOW_WORK_MS + 60_000,
};

/** Rejects when `signal` aborts. While there is no copier, it runs no timer. */
export async function deleteSpentCopiers(
  api: Api,
  inventory: Inventory,
  log: Logger,
  signal: AbortSignal,
): Promise<void> {
  // When each pod was first seen in its present state, by this replica's own clock.
  const seen = new Map<string, { kind: CopierState["kind"]; since: number }>();
  for (;;) {
    const pods = inventory.pods.list().filter((pod) => labelOf(pod, "copier"));
    for (const uid of seen.keys()) {
      if (!pods.some(({ metadata }) => metadata.uid === uid)) seen.delete(uid);
    }
    if (pods.length === 0) await inventory.nextCopierChange(signal);
    for (const pod of pods) {
      const session = labelOf(pod, "copier");
      const state = copierStateOf(pod, inventory.sets.get(session));
      let sighting = seen.get(pod.metadata.uid);
      if (sighting?.kind !== state.kind) {
        sighting = { kind: state.kind, since: performance.now() };
        seen.set(pod.metadata.uid, sighting);
        if (state.kind === "failed") log.warn({ session, reason: state.reason }, "copier failed");
      }
      if (performance.now() - sighting.since < (KEEP_MS[state.kind] ?? Number.POSITIVE_INFINITY)) continue;
      await deleteCopier(api, pod).catch((error) =>
        log.warn({ session, reason: messageOf(error) }, "copier not deleted"),
      );
    }
    await sleep(ROUND_MS, signal);
  }
}

/** It leaves alone a newer pod of the same name. */
export async function deleteCopier(api: Api, { metadata }: Stored<"pods">): Promise<void> {
  await unless("conflict", api.delete("pods", metadata.name, { uid: metadata.uid }));
}
