// Derives a sandbox's state from its set, its pod and their Events.
import type { V1ContainerStatus } from "@kubernetes/client-node";
import { printable } from "#lib/base/printable.js";
import type { Stored } from "#lib/cluster/api.js";
import type { ForkSource, Sandbox, SandboxState } from "../sandboxes.js";
import { annotationOf, isNewerSet, newerSetError } from "./labels.js";
import { AGENT_PORT, imageOf, sizeOf } from "./manifests.js";
import { describeDeath, explainWait, MAX_MESSAGE_LENGTH, type Observed, SLOW_WORK_MS, timeOf } from "./wait-reason.js";

export interface Derived {
  state: SandboxState;
  /** When the state will change though nothing else does. */
  expiresAt?: number;
}

export function sandboxOf(set: Stored<"statefulsets">, state: SandboxState): Sandbox {
  const keepAwakeUntil = timeOf(annotationOf(set, "keepAwakeUntil"));
  const usedAt = timeOf(annotationOf(set, "usedAt"));
  return {
    id: set.metadata.name,
    name: annotationOf(set, "name") || set.metadata.name,
    owner: annotationOf(set, "owner"),
    requestId: annotationOf(set, "requestId"),
    createdAt: new Date(timeOf(annotationOf(set, "createdAt"))),
    size: sizeOf(set),
    image: imageOf(set),
    runtime: "kubernetes",
    isolated: true,
    whyNotIsolated: "",
    sharesHostNetwork: false,
    fenced: Boolean(annotationOf(set, "fenced")),
    keepAwakeUntil: keepAwakeUntil ? new Date(keepAwakeUntil) : undefined,
    usedAt: usedAt ? new Date(usedAt) : undefined,
    version: set.metadata.resourceVersion,
    unfinishedFork: unfinishedForkOf(set),
    state,
  };
}

export function unfinishedForkOf(set: Stored<"statefulsets">): ForkSource | undefined {
  const id = annotationOf(set, "forkSource");
  return id ? { id, snapshot: annotationOf(set, "forkSnapshot") } : undefined;
}

/**
 * `stuckMs` is how long a wait that makes no progress may last before the state is "failed". That is never final:
 * Kubernetes keeps trying, and the state follows.
 */
export function deriveState(observed: Observed, stuckMs: number, now: number): Derived {
  const { set, pod } = observed;
  if (isNewerSet(set)) return { state: { kind: "failed", reason: newerSetError(set).message } };
  if (unfinishedForkOf(set)) {
    const failure = annotationOf(set, "forkFailure");
    return { state: failure ? { kind: "failed", reason: failure } : { kind: "starting", reason: "Copying the files" } };
  }
  if (set.spec?.replicas === 0) return derivePause(observed, stuckMs, now);

  const container = pod?.status?.containerStatuses?.find(({ name }) => name === "agent");
  const host = pod?.status?.podIP;
  if (pod && host && container?.state?.running && !pod.metadata?.deletionTimestamp) {
    const boot = `${pod.metadata?.uid}.${container.restartCount}`;
    const isPrepared = annotationOf(set, "preparedBoot") === boot;
    const reason = isPrepared ? annotationOf(set, "reason") : whyRestarted(observed, container);
    return { state: { kind: "running", address: { host, port: AGENT_PORT }, boot, isPrepared, reason } };
  }

  const since = Math.max(
    // A member of the pool may have been starting since long before anyone waited for it.
    timeOf(annotationOf(set, "createdAt")),
    timeOf(annotationOf(set, "startedAt")),
    latestStepAt(observed),
    timeOf(pod?.metadata?.creationTimestamp),
    timeOf(pod?.metadata?.deletionTimestamp),
    timeOf((container?.state?.terminated ?? container?.lastState?.terminated)?.finishedAt),
    observed.podWentAt ?? 0,
  );
  const { reason, outlook } = explainWait(observed, container);
  const expiresAt = since + (outlook === "slow" ? SLOW_WORK_MS : stuckMs);
  if (outlook !== "hopeless" && now < expiresAt) return { state: { kind: "starting", reason }, expiresAt };
  const next = "Kubernetes keeps trying; ask the operator, or delete the session.";
  return { state: { kind: "failed", reason: `${reason.replace(/\.?$/, ".")} ${next}` } };
}

function derivePause({ set, pod }: Observed, stuckMs: number, now: number): Derived {
  if (!pod) {
    const reason = annotationOf(set, "reason");
    // An older replica leaves the time there when a person resumes and pauses the session, but it removes the reason.
    const wakeAt = reason ? timeOf(annotationOf(set, "wakeAt")) : 0;
    return { state: { kind: "paused", reason, wakeAt: wakeAt ? new Date(wakeAt) : undefined } };
  }
  // An older replica pauses without storing the time, so the annotation may be that of an earlier pause.
  const storedAt = timeOf(annotationOf(set, "pausedAt"));
  const pausedAt = storedAt >= timeOf(annotationOf(set, "startedAt")) ? storedAt : 0;
  // A pod's deletion time is the end of its grace period.
  const since = Math.max(pausedAt, timeOf(pod.metadata?.deletionTimestamp));
  const state = { kind: "pausing", reason: "Waiting for the pod to end" } as const;
  if (since === 0) return { state };
  if (now < since + stuckMs) return { state, expiresAt: since + stuckMs };
  const reason = "Its pod does not end, perhaps because its node is down. The files are kept; ask the operator.";
  return { state: { kind: "failed", reason } };
}

/**
 * When a new kind of Event last appeared for the pod or its volume. The time allowed for a wait counts from then. So
 * a new problem gets the whole time, and one that only repeats does not extend it.
 */
function latestStepAt({ pod, events }: Observed): number {
  const beganAt = new Map<string | undefined, number>();
  for (const event of events) {
    const { kind, uid } = event.involvedObject;
    if (kind === "Pod" && uid !== pod?.metadata?.uid) continue;
    const time = timeOf(event.firstTimestamp ?? event.eventTime);
    beganAt.set(event.reason, Math.min(time, beganAt.get(event.reason) ?? time));
  }
  return Math.max(0, ...beganAt.values());
}

/**
 * Why the previous agent ended, or "" after a pause. A pause clears `preparedBoot`, so one that is still set was not
 * paused.
 */
function whyRestarted({ set, pod, events }: Observed, container: V1ContainerStatus): string {
  const [previousPod] = annotationOf(set, "preparedBoot").split(".");
  if (!previousPod) return "";
  const death = container.lastState?.terminated;
  const eviction = events.find(
    ({ reason, involvedObject }) => reason === "Evicted" && involvedObject.uid === previousPod,
  );
  // The kubelet can lose the record of why a container ended.
  let cause = previousPod === pod?.metadata?.uid ? "The agent ended." : "The sandbox's pod was replaced.";
  if (death) cause = describeDeath(death);
  else if (eviction)
    cause = `The sandbox was evicted (${printable(eviction.message?.trim() ?? "", MAX_MESSAGE_LENGTH)}).`;
  return `${cause} Its processes ended, and its files are kept.`;
}
