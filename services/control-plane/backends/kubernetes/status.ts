// Derives a sandbox's state from its set, its pod and their Events.
import type { CoreV1Event, V1ContainerStateTerminated, V1ContainerStatus, V1Pod } from "@kubernetes/client-node";
import { printable } from "../../../../lib/base/printable.js";
import type { Sandbox, SandboxState } from "../sandboxes.js";
import type { Stored } from "./api.js";
import { isNewerFormat, newerFormatError, noteOf } from "./labels.js";
import { AGENT_PORT, sizeOf } from "./manifests.js";

/** For work that Kubernetes says is under way, such as pulling an image or adding a node. */
const SLOW_WORK_MS = 10 * 60_000;
/** Why a container waits, where the kubelet's next try may well work: a registry can be down for a moment. */
const CONTAINER_TROUBLE = /^(ErrImage|ImagePullBackOff|CreateContainer|RunContainerError)/;
/** And where no try can. */
const HOPELESS = /^(InvalidImageName|ErrImageNeverPull)$/;
const SLOW_WORK = new Set(["Pulling", "TriggeredScaleUp", "Nominated", "Provisioning"]);
const MAX_MESSAGE_LENGTH = 400;

export interface Observed {
  set: Stored<"statefulsets">;
  pod: V1Pod | undefined;
  /** When this replica saw the last pod go. One deleted by hand leaves no other trace of when the wait began. */
  podWentAt?: number | undefined;
  /** About the set, its pods and its volume claim. */
  events: CoreV1Event[];
}

export interface Derived {
  state: SandboxState;
  /** When the state will change though nothing else does. */
  expiresAt?: number;
}

export function sandboxOf(set: Stored<"statefulsets">, state: SandboxState): Sandbox {
  const keepAwakeUntil = timeOf(noteOf(set, "keepAwakeUntil"));
  const usedAt = timeOf(noteOf(set, "usedAt"));
  return {
    id: set.metadata.name,
    name: noteOf(set, "name") || set.metadata.name,
    owner: noteOf(set, "owner"),
    requestId: noteOf(set, "requestId"),
    createdAt: new Date(timeOf(noteOf(set, "createdAt"))),
    size: sizeOf(set),
    isolated: true,
    sharesHostNetwork: false,
    keepAwakeUntil: keepAwakeUntil ? new Date(keepAwakeUntil) : undefined,
    usedAt: usedAt ? new Date(usedAt) : undefined,
    version: set.metadata.resourceVersion,
    state,
  };
}

/** "failed" is never final: Kubernetes keeps trying, and the state follows. */
export function deriveState(observed: Observed, patienceMs: number, now: number): Derived {
  const { set, pod } = observed;
  if (isNewerFormat(set)) return { state: { kind: "failed", reason: newerFormatError("The session", set).message } };
  if (set.spec?.replicas === 0) return derivePause(observed, patienceMs, now);

  const container = pod?.status?.containerStatuses?.find(({ name }) => name === "agent");
  const host = pod?.status?.podIP;
  if (pod && host && container?.state?.running && !pod.metadata?.deletionTimestamp) {
    const boot = `${pod.metadata?.uid}.${container.restartCount}`;
    const isPrepared = noteOf(set, "preparedBoot") === boot;
    const reason = isPrepared ? noteOf(set, "reason") : whyRestarted(observed, container);
    return { state: { kind: "running", address: { host, port: AGENT_PORT }, boot, isPrepared, reason } };
  }

  const since = Math.max(
    // A member of the pool may have been starting since long before anyone waited for it.
    timeOf(noteOf(set, "createdAt")),
    timeOf(noteOf(set, "startedAt")),
    latestStepAt(observed),
    timeOf(pod?.metadata?.creationTimestamp),
    timeOf(pod?.metadata?.deletionTimestamp),
    timeOf((container?.state?.terminated ?? container?.lastState?.terminated)?.finishedAt),
    observed.podWentAt ?? 0,
  );
  const { reason, outlook } = explainWait(observed, container);
  const expiresAt = since + { hopeless: Number.NEGATIVE_INFINITY, stuck: patienceMs, slow: SLOW_WORK_MS }[outlook];
  if (now < expiresAt) return { state: { kind: "starting", reason }, expiresAt };
  const next = "Kubernetes keeps trying; ask the operator, or delete the session.";
  return { state: { kind: "failed", reason: `${reason.replace(/\.?$/, ".")} ${next}` } };
}

function derivePause({ set, pod }: Observed, patienceMs: number, now: number): Derived {
  if (!pod) return { state: { kind: "paused", reason: noteOf(set, "reason") } };
  // An older replica pauses without noting the time, so the note may be that of an earlier pause.
  const notedAt = timeOf(noteOf(set, "pausedAt"));
  const pausedAt = notedAt >= timeOf(noteOf(set, "startedAt")) ? notedAt : 0;
  // A pod's deletion time is the end of its grace period.
  const since = Math.max(pausedAt, timeOf(pod.metadata?.deletionTimestamp));
  const state = { kind: "pausing", reason: "Waiting for the pod to end" } as const;
  if (since === 0) return { state };
  if (now < since + patienceMs) return { state, expiresAt: since + patienceMs };
  const reason = "Its pod does not end, perhaps because its node is down. The files are kept; ask the operator.";
  return { state: { kind: "failed", reason } };
}

/**
 * When something last happened to the pod or its volume that had not happened before. Patience counts from then, so
 * a new trouble gets all of it, and one that only repeats gets no more.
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

interface Wait {
  reason: string;
  outlook: "hopeless" | "stuck" | "slow";
}

function explainWait({ set, pod, events }: Observed, container: V1ContainerStatus | undefined): Wait {
  // Events are dated to the second.
  const startedAt = Math.floor(timeOf(noteOf(set, "startedAt")) / 1000) * 1000;
  const newestFirst = events.toSorted((a, b) => lastSeen(b) - lastSeen(a));
  const quote = (what: string, message = ""): string => `${what}: ${printable(message, MAX_MESSAGE_LENGTH)}`;

  if (!pod) {
    const refusal = newestFirst.find(
      ({ reason, message }) => reason === "FailedCreate" && !/status unknown|already exists/.test(message ?? ""),
    );
    const success = newestFirst.find(({ reason }) => reason === "SuccessfulCreate");
    if (!refusal || (success && lastSeen(success) >= lastSeen(refusal)))
      return { reason: "Creating the pod", outlook: "slow" };
    const reason = quote("The pod cannot be created", refusal.message?.replace(/^.*? failed error: /, ""));
    // Kubernetes stops repeating an Event after a while, so an old one is the best guess but no proof.
    const isCurrent = lastSeen(refusal) >= startedAt;
    // A quota or a policy has decided. An admission webhook that timed out has not.
    const isVerdict = /is (forbidden|invalid)|denied the request/.test(refusal.message ?? "");
    return { reason, outlook: isCurrent && isVerdict ? "hopeless" : "stuck" };
  }
  if (pod.metadata?.deletionTimestamp) return { reason: "Waiting for the previous pod to end", outlook: "slow" };

  const ofPod = newestFirst.filter(({ involvedObject }) => involvedObject.uid === pod.metadata?.uid);
  const { reason: waitingFor = "", message } = container?.state?.waiting ?? {};
  if (HOPELESS.test(waitingFor)) {
    return { reason: quote(`The sandbox cannot start (${waitingFor})`, message), outlook: "hopeless" };
  }
  if (CONTAINER_TROUBLE.test(waitingFor)) {
    // The pod's status can arrive before the Event that says when the trouble began.
    const outlook = ofPod.some(({ reason }) => reason === "Failed") ? "stuck" : "slow";
    return { reason: quote(`The sandbox has not started (${waitingFor})`, message), outlook };
  }
  const death = container?.state?.terminated ?? container?.lastState?.terminated;
  if (death) {
    const [preparedPod, preparedCount] = noteOf(set, "preparedBoot").split(".");
    const firstUnpreparedCount = preparedPod === pod.metadata?.uid ? Number(preparedCount) + 1 : 0;
    const hasFailedTwice = (container?.restartCount ?? 0) > firstUnpreparedCount;
    return { reason: `${describeDeath(death)} Restarting it`, outlook: hasFailedTwice ? "hopeless" : "slow" };
  }

  const ofVolume = newestFirst.filter(({ involvedObject }) => involvedObject.kind === "PersistentVolumeClaim");
  const unscheduled = pod.status?.conditions?.find(({ type, status }) => type === "PodScheduled" && status === "False");
  if (unscheduled) {
    const volume = /PersistentVolumeClaim|volume/i.test(unscheduled.message ?? "") ? ofVolume : [];
    const outlook = [...ofPod, ...volume.slice(0, 1)].some(({ reason }) => SLOW_WORK.has(reason ?? ""))
      ? "slow"
      : "stuck";
    const fault =
      volume.find(({ reason }) => reason === "ProvisioningFailed" || reason === "FailedBinding") ?? volume[0];
    if (fault && fault.reason !== "ProvisioningSucceeded")
      return { reason: quote("Waiting for the volume", fault.message), outlook };
    if (/unbound immediate/.test(unscheduled.message ?? ""))
      return { reason: "Waiting for the volume to be bound", outlook };
    return {
      reason: quote("Waiting for a node", unscheduled.message?.replace(/ (no new claims|preemption:).*/, "")),
      outlook,
    };
  }
  const [latest] = ofPod.filter(({ reason }) => reason !== "FailedScheduling");
  if (ofPod.some(({ reason }) => reason === "Pulling") && !ofPod.some(({ reason }) => reason === "Pulled")) {
    return { reason: "Pulling the image", outlook: "slow" };
  }
  if (latest?.type === "Warning")
    return { reason: quote(`Starting the pod (${latest.reason})`, latest.message), outlook: "stuck" };
  const volumeFault = pod.spec?.nodeName ? undefined : ofVolume.find(({ type }) => type === "Warning");
  if (volumeFault) return { reason: quote("Waiting for the volume", volumeFault.message), outlook: "stuck" };
  return { reason: "Starting the pod", outlook: "slow" };
}

/** A pause clears the prepared boot, so one that is still there ended by itself. */
function whyRestarted({ set, pod, events }: Observed, container: V1ContainerStatus): string {
  const [previousPod] = noteOf(set, "preparedBoot").split(".");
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

function describeDeath({ reason, exitCode }: V1ContainerStateTerminated): string {
  if (reason === "OOMKilled") return "The sandbox ran out of memory.";
  return exitCode > 128
    ? `The agent was killed by signal ${exitCode - 128}.`
    : `The agent exited with code ${exitCode}.`;
}

function lastSeen(event: CoreV1Event): number {
  return timeOf(event.series?.lastObservedTime ?? event.lastTimestamp ?? event.eventTime);
}

/** Zero for a missing or damaged time. */
function timeOf(time: Date | string | undefined): number {
  return (time && new Date(time).getTime()) || 0;
}
