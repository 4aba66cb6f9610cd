// Writes to sandboxes' StatefulSets, and to the objects that each needs in order to run.

import type { Api, Stored } from "#lib/cluster/api.js";
import type { Informer } from "#lib/cluster/informer.js";
import { readSecret, secretOf } from "#lib/cluster/objects.js";
import { randomId } from "#lib/host/random-id.js";
import { sessionKey } from "../../agents/session-key.js";
import { copierKeyName } from "../copiers.js";
import { currentRef } from "../images.js";
import type { Size } from "../sandboxes.js";
import {
  type Annotations,
  annotationOf,
  copierName,
  isNewerSet,
  LABEL,
  labelOf,
  ownerLabel,
  type Phase,
  setFormatLabel,
  storedAnnotations,
} from "./labels.js";
import {
  defaultSize,
  imageOf,
  newSet,
  ownedBy,
  type PodUse,
  podTemplate,
  sizeOf,
  templateDigest,
  volumeClaim,
} from "./manifests.js";
import type { KubernetesSettings } from "./settings.js";

export type SandboxSet = Stored<"statefulsets">;

export interface Change {
  phase?: Phase;
  annotations?: Annotations;
  /** Starting also moves the set to the current image and settings. */
  run?: boolean;
}

export class StatefulSets {
  constructor(
    private readonly api: Api,
    private readonly informer: Informer<"statefulsets">,
    private readonly settings: KubernetesSettings,
    private readonly masterKey: Uint8Array,
  ) {}

  inPhase(phase: Phase): SandboxSet[] {
    return this.informer
      .list()
      .filter((set) => labelOf(set, "phase") === phase && !isNewerSet(set) && !set.metadata.deletionTimestamp);
  }

  /** Whether the set is what would be made now for a sandbox of this size. */
  isCurrent(set: SandboxSet, size: Size = defaultSize(this.settings)): boolean {
    return annotationOf(set, "template") === templateDigest(this.settings, size);
  }

  async add(phase: Phase, size: Size = defaultSize(this.settings), annotations?: Annotations): Promise<SandboxSet> {
    return this.informer.observe(
      await this.api.ensure("statefulsets", newSet(this.settings, randomId(), phase, size, annotations)),
    );
  }

  /** Fails with "conflict" if the set has changed since it was read. */
  async change(set: SandboxSet, { phase, annotations, run }: Change): Promise<SandboxSet> {
    const changed = structuredClone(set);
    const { metadata, spec } = changed;
    const settings = this.settingsFor(set);
    const started: Annotations = {};
    if (phase) metadata.labels = { ...metadata.labels, [LABEL.phase]: phase, ...ownerLabel(annotations) };
    if (spec && run === false) spec.replicas = 0;
    // A member of the pool keeps its running pod. The new template is for the pods that may replace that one.
    if (spec && run && (spec.replicas === 0 || phase === "session")) {
      spec.template = podTemplate(settings, metadata.name, sizeOf(set), podUseOf(changed));
    }
    if (spec && run && spec.replicas === 0) {
      spec.replicas = 1;
      started.template = templateDigest(settings, sizeOf(set));
      started.startedAt = new Date().toISOString();
    }
    metadata.annotations = { ...metadata.annotations, ...storedAnnotations({ ...started, ...annotations }) };
    metadata.labels = { ...metadata.labels, ...setFormatLabel(changed) };
    return this.informer.observe(await this.api.replace("statefulsets", changed));
  }

  /** Fails with "conflict" if the set has changed since it was read: it may have become someone's home. */
  async discard({ metadata }: SandboxSet): Promise<void> {
    await this.api.delete("statefulsets", metadata.name, {
      uid: metadata.uid,
      resourceVersion: metadata.resourceVersion,
    });
    this.informer.forget(metadata);
  }

  /** Only for a set that has never run. If any other had lost its home, a new volume claim would hide the loss. */
  async ensureKeyAndVolume(set: SandboxSet): Promise<void> {
    // It reads before it creates, because a full quota refuses the create even if the claim exists.
    const ensureVolume = async (): Promise<unknown> =>
      (await this.api.get("persistentvolumeclaims", set.metadata.name)) ??
      this.api.ensure("persistentvolumeclaims", volumeClaim(this.settings, set));
    await Promise.all([this.ensureKey(set), ensureVolume()]);
  }

  agentKey(id: string): Buffer {
    return sessionKey(this.masterKey, id);
  }

  /** Makes sure that the set has a key that fits the master key. */
  ensureKey(set: SandboxSet): Promise<void> {
    const id = set.metadata.name;
    return this.storeKey(set, id, this.agentKey(id));
  }

  copierKey(id: string): Buffer {
    return sessionKey(this.masterKey, copierKeyName(id));
  }

  /** The copier's key has a Secret of its own, because the sandbox mounts the whole of the agent's. */
  ensureCopierKey(set: SandboxSet): Promise<void> {
    const id = set.metadata.name;
    return this.storeKey(set, copierName(id), this.copierKey(id));
  }

  /** A claim that someone has deleted stays in the state "deleting" for as long as a pod uses it. */
  async volumeState({ metadata }: SandboxSet): Promise<"present" | "deleting" | "gone"> {
    const claim = await this.api.get("persistentvolumeclaims", metadata.name);
    if (!claim) return "gone";
    return claim.metadata.deletionTimestamp ? "deleting" : "present";
  }

  /** With the set's own image in place of the default one. */
  private settingsFor(set: SandboxSet): KubernetesSettings {
    const { settings } = this;
    const image = imageOf(set);
    return image ? { ...settings, NETCLODE_AGENT_IMAGE: currentRef(settings.NETCLODE_IMAGES, image) } : settings;
  }

  private async storeKey(set: SandboxSet, secretName: string, key: Buffer): Promise<void> {
    const hex = key.toString("hex");
    const wanted = secretOf(ownedBy(set, secretName), "key", hex);
    const stored = (await this.api.get("secrets", secretName)) ?? (await this.api.ensure("secrets", wanted));
    if (readSecret(stored, "key") !== hex) await this.api.replace("secrets", { ...stored, data: wanted.data });
  }
}

function podUseOf(set: SandboxSet): PodUse {
  if (labelOf(set, "phase") === "pool") return "pool";
  return annotationOf(set, "fenced") ? "fenced-session" : "session";
}
