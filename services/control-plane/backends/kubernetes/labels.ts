// The names, labels and annotations under which everything is stored. They outlive releases.
import { createHash } from "node:crypto";
import type { NetclodeError } from "#lib/base/errors.js";
import { COMMON_LABEL, FORMAT, isNewerFormat, type Labelled, newerFormatError } from "#lib/cluster/objects.js";

/**
 * A set has this format only while it is an unfinished fork. A release that knows no forks would take it for a paused
 * session, and start its agent on half a home. Every release leaves a newer format alone.
 */
const UNFINISHED_FORK_FORMAT = 2;
/** A fenced session's set has at least this format. A release that knows no fences would start it without one. */
const FENCED_FORMAT = 3;
/** A set with a named image has this format. A release that knows no such images would start it on the default one. */
const IMAGE_FORMAT = 4;

export const LABEL = {
  ...COMMON_LABEL,
  /** The session's id, on each of its objects but its copier's pod. A set selects its own pod by this. */
  session: "netclode.dev/session",
  /** On a copier's pod: the session's id. */
  copier: "netclode.dev/copier",
  /** On the copier's pod of an unfinished fork: the id of the source. */
  copierSource: "netclode.dev/copier-source",
  /** On a set: a `Phase`. */
  phase: "netclode.dev/phase",
  /** On a set that has an owner: a digest of the owner's name. */
  owner: "netclode.dev/owner-digest",
  /** "true" on the pod of a fenced session. The NetworkPolicies select by this. */
  fenced: "netclode.dev/fenced",
} as const;

export const FENCED_LABELS = { [LABEL.fenced]: "true" };

/** A pod mounts a session's volume if one of these labels has that session's id. */
export const VOLUME_LABELS = ["session", "copier", "copierSource"] as const;

export const MASTER_KEY_SECRET = "master-key";
/** `netclode login --context` reads this Secret. */
export const FIRST_TOKEN_SECRET = "admin-token";

/**
 * A "creating" set has been chosen for a request, but nobody has been told of it, so deleting it loses nothing.
 * A set never returns to an earlier phase.
 */
export type Phase = "pool" | "creating" | "session";

/** On a set. Owners and names are annotations because they may hold characters that labels cannot. */
export const ANNOTATION = {
  owner: "netclode.dev/owner",
  name: "netclode.dev/name",
  requestId: "netclode.dev/request-id",
  createdAt: "netclode.dev/created-at",
  cpus: "netclode.dev/cpus",
  memoryBytes: "netclode.dev/memory-bytes",
  diskBytes: "netclode.dev/disk-bytes",
  /** "true" when there are no repositories or variables. Only older replicas go by it, and skip the setup's Secret. */
  emptySetup: "netclode.dev/empty-setup",
  /** "true" when the session has network rules or secrets. */
  fenced: "netclode.dev/fenced",
  /** The two parts of a `ChosenImage`, unless it runs on the default image. */
  image: "netclode.dev/image",
  imageRef: "netclode.dev/image-ref",
  /** A digest of the settings that the pod template was made from. */
  template: "netclode.dev/template",
  /** When the set was last asked to run. */
  startedAt: "netclode.dev/started-at",
  /** When it was last asked to stop. */
  pausedAt: "netclode.dev/paused-at",
  /** When a session that was paused for being idle is to be resumed for a job. */
  wakeAt: "netclode.dev/wake-at",
  /** The boot that has its setup. */
  preparedBoot: "netclode.dev/prepared-boot",
  /** That boot's warning, or why the session was paused. */
  reason: "netclode.dev/reason",
  /** "true" from a session's creation until its first boot has its setup. */
  neverReady: "netclode.dev/never-ready",
  /** When a call was last relayed to the agent, roughly. See idle/last-used.ts. */
  usedAt: "netclode.dev/used-at",
  keepAwakeUntil: "netclode.dev/keep-awake-until",
  /** The id of the session that an unfinished fork is copied from. */
  forkSource: "netclode.dev/fork-source",
  /** The snapshot that it is copied from, if any. */
  forkSnapshot: "netclode.dev/fork-snapshot",
  /** Why it cannot be finished. */
  forkFailure: "netclode.dev/fork-failure",
} as const;

export type Annotations = Partial<Record<keyof typeof ANNOTATION, string | undefined>>;

export function annotationOf(set: Labelled, annotation: keyof typeof ANNOTATION): string {
  return set.metadata?.annotations?.[ANNOTATION[annotation]] ?? "";
}

/** Gives each annotation its full name. An undefined value removes the annotation when the object is written. */
export function storedAnnotations(annotations: Annotations): Record<string, string> {
  const entries = Object.entries(annotations).map(([annotation, value]) => [
    ANNOTATION[annotation as keyof typeof ANNOTATION],
    value,
  ]);
  return Object.fromEntries(entries);
}

export function labelOf(object: Labelled, label: keyof typeof LABEL): string {
  return object.metadata?.labels?.[LABEL[label]] ?? "";
}

/** Repeats the owner as a label, because sets cannot be selected by an annotation. */
export function ownerLabel({ owner }: Annotations = {}): Record<string, string> {
  return owner ? { [LABEL.owner]: digest(owner) } : {};
}

/** The format label of a set with these annotations. */
export function setFormatLabel(set: Labelled): Record<string, string> {
  if (annotationOf(set, "image")) return { [LABEL.format]: String(IMAGE_FORMAT) };
  if (annotationOf(set, "fenced")) return { [LABEL.format]: String(FENCED_FORMAT) };
  return { [LABEL.format]: String(annotationOf(set, "forkSource") ? UNFINISHED_FORK_FORMAT : FORMAT) };
}

export function isNewerSet(set: Labelled): boolean {
  return isNewerFormat(set, IMAGE_FORMAT);
}

export function newerSetError(set: Labelled): NetclodeError {
  return newerFormatError("The session", set, IMAGE_FORMAT);
}

/** The set, its volume claim and its key's Secret are all named by the id alone. */
export function podName(id: string): string {
  return `${id}-0`;
}

/** The pod of a session's copier, and the Secret with its key. There can be only one pod of a name. */
export function copierName(id: string): string {
  return `${id}-copier`;
}

/** The Secret that holds a request's setup. There can be only one, so it also decides which set the request gets. */
export function setupName(owner: string, requestId: string): string {
  return `setup-${digest([owner, requestId])}`;
}

/** The ConfigMap whose existence reserves a name. */
export function reservationName(owner: string, name: string): string {
  return `name-${digest([owner, name.toLowerCase()])}`;
}

export function digest(value: unknown): string {
  return createHash("sha256").update(JSON.stringify(value)).digest("hex").slice(0, 32);
}
