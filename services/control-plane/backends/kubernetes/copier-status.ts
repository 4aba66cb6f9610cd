// Derives a copier's state from its pod, and finds the node that it has to run on.
import type { V1Pod } from "@kubernetes/client-node";
import { labelOf, VOLUME_LABELS } from "./labels.js";
import type { SandboxSet } from "./stateful-sets.js";
import { unfinishedForkOf } from "./status.js";
import { quote, timeOf } from "./wait-reason.js";

/** A copier that exits with an error as soon as this would do so again. */
const START_MS = 5_000;

export type CopierState =
  | { kind: "pending" }
  | { kind: "running"; host: string }
  /** Its pod is being deleted. */
  | { kind: "ending" }
  /** It has exited for being idle, or it still holds the source of a fork that is finished. */
  | { kind: "spent" }
  | { kind: "failed"; reason: string; couldNotStart: boolean };

/** `set` is the session's, if that is known. */
export function copierStateOf(pod: V1Pod, set: SandboxSet | undefined): CopierState {
  if (pod.metadata?.deletionTimestamp) return { kind: "ending" };
  if (set && labelOf(pod, "copierSource") && !unfinishedForkOf(set)) return { kind: "spent" };
  const { phase, podIP, containerStatuses, message } = pod.status ?? {};
  const { running, terminated } = containerStatuses?.find(({ name }) => name === "copier")?.state ?? {};
  if (terminated?.exitCode === 0) return { kind: "spent" };
  if (terminated?.reason === "OOMKilled") {
    const reason = "It ran out of memory, which NETCLODE_COPIER_MEMORY limits";
    return { kind: "failed", reason, couldNotStart: ranMs(pod) < START_MS };
  }
  if (terminated) {
    // A code above 128 stands for a signal from outside, which says nothing about the next copier.
    const couldNotStart = terminated.exitCode <= 128 && ranMs(pod) < START_MS;
    const reason = quote(`It exited with code ${terminated.exitCode}`, (message ?? terminated.message)?.trim());
    return { kind: "failed", reason, couldNotStart };
  }
  if (phase === "Failed")
    return { kind: "failed", reason: quote("Its node refused it", message), couldNotStart: !running };
  return running && podIP ? { kind: "running", host: podIP } : { kind: "pending" };
}

/** Zero if the container never ran. */
function ranMs({ status }: V1Pod): number {
  const { startedAt, finishedAt } =
    status?.containerStatuses?.find(({ name }) => name === "copier")?.state?.terminated ?? {};
  return timeOf(startedAt) > 0 ? timeOf(finishedAt) - timeOf(startedAt) : 0;
}

/** The node that has this session's volume, by the pods that mount it. One that only waits for it may be elsewhere. */
export function nodeUsingVolume(id: string, pods: V1Pod[]): string | undefined {
  const user = pods.find(
    (pod) => pod.status?.phase === "Running" && VOLUME_LABELS.some((label) => labelOf(pod, label) === id),
  );
  return user?.spec?.nodeName;
}
