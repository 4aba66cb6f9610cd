// The Kubernetes objects that make up a sandbox.
import type {
  V1Container,
  V1ObjectMeta,
  V1PersistentVolumeClaim,
  V1PodAffinity,
  V1PodSpec,
  V1PodTemplateSpec,
  V1StatefulSet,
  V1VolumeMount,
} from "@kubernetes/client-node";
import type { Stored } from "#lib/cluster/api.js";
import { labelsFor } from "#lib/cluster/objects.js";
import { MIB } from "#proto/limits.js";
import type { ChosenImage } from "../images.js";
import type { Size } from "../sandboxes.js";
import {
  type Annotations,
  annotationOf,
  digest,
  FENCED_LABELS,
  LABEL,
  ownerLabel,
  type Phase,
  setFormatLabel,
  storedAnnotations,
  VOLUME_LABELS,
} from "./labels.js";
import type { KubernetesSettings } from "./settings.js";

export const AGENT_PORT = 7070;
export const KEY_FOLDER = "/etc/netclode";
/** Asks the usual autoscalers to leave a pod's node in place. */
export const DO_NOT_EVICT = {
  "cluster-autoscaler.kubernetes.io/safe-to-evict": "false",
  "karpenter.sh/do-not-disrupt": "true",
};
/** Docker gets 12 s to stop its containers, and the agent a few more to hang up its shells. */
const GRACE_SECONDS = 20;

export function defaultSize(settings: KubernetesSettings): Size {
  return {
    cpus: settings.NETCLODE_DEFAULT_CPUS,
    memoryBytes: settings.NETCLODE_DEFAULT_MEMORY,
    diskBytes: settings.NETCLODE_DEFAULT_DISK,
  };
}

export function sizeOf(set: V1StatefulSet): Size {
  const read = (annotation: keyof Size): number => Number(annotationOf(set, annotation)) || 0;
  return { cpus: read("cpus"), memoryBytes: read("memoryBytes"), diskBytes: read("diskBytes") };
}

export function imageOf(set: V1StatefulSet): ChosenImage | undefined {
  const name = annotationOf(set, "image");
  return name ? { name, firstRef: annotationOf(set, "imageRef") } : undefined;
}

/** It starts with no replica. A pod that is made before its volume or its key exists would wait out a back-off. */
export function newSet(
  settings: KubernetesSettings,
  id: string,
  phase: Phase,
  size: Size,
  annotations: Annotations = {},
): V1StatefulSet {
  const metadata = {
    name: id,
    annotations: storedAnnotations({
      cpus: String(size.cpus),
      memoryBytes: String(size.memoryBytes),
      diskBytes: String(size.diskBytes),
      template: templateDigest(settings, size),
      ...annotations,
    }),
  };
  const labels = {
    [LABEL.session]: id,
    [LABEL.phase]: phase,
    ...ownerLabel(annotations),
    ...setFormatLabel({ metadata }),
  };
  return {
    metadata: { ...metadata, labels: labelsFor(labels) },
    spec: {
      replicas: 0,
      serviceName: "",
      selector: { matchLabels: { [LABEL.session]: id } },
      // The default policy would not scale down a pod that never became ready.
      podManagementPolicy: "Parallel",
      updateStrategy: { type: "OnDelete" },
      revisionHistoryLimit: 0,
      template: podTemplate(settings, id, size, "pool"),
    },
  };
}

export function templateDigest(settings: KubernetesSettings, size: Size): string {
  return digest([podTemplate(settings, "", size, "pool"), size.diskBytes, settings.NETCLODE_STORAGE_CLASS]);
}

/** What a pod is made for. A set has the pool's template until it becomes a session. */
export type PodUse = "pool" | "session" | "fenced-session";

export function podTemplate(settings: KubernetesSettings, id: string, size: Size, use: PodUse): V1PodTemplateSpec {
  const isFenced = use === "fenced-session";
  const agent = container(settings, id, size);
  if (isFenced) agent.args?.push("--fenced");
  const labels = { [LABEL.session]: id, "app.kubernetes.io/name": "netclode-sandbox" };
  return {
    metadata: {
      labels: labelsFor(isFenced ? { ...labels, ...FENCED_LABELS } : labels),
      // Shrinking the cluster must not end someone's shell. The idle pause frees the node instead. A member of the
      // pool is never paused, so it would hold its node for ever.
      annotations: use === "pool" ? undefined : DO_NOT_EVICT,
    },
    spec: {
      ...commonPodSpec(settings),
      terminationGracePeriodSeconds: GRACE_SECONDS,
      affinity: { podAffinity: nearUsersOfVolume(id) },
      // There is no fsGroup: it would make every private file group-writable at each start.
      containers: [agent],
      volumes: [
        { name: "volume", persistentVolumeClaim: { claimName: id } },
        { name: "key", secret: { secretName: id } },
      ],
    },
  };
}

/** What an agent's pod and a copier's have in common. */
export function commonPodSpec(settings: KubernetesSettings): Partial<V1PodSpec> {
  const pullSecret = settings.NETCLODE_IMAGE_PULL_SECRET;
  return {
    automountServiceAccountToken: false,
    enableServiceLinks: false,
    runtimeClassName: settings.NETCLODE_RUNTIME_CLASS,
    nodeSelector: settings.NETCLODE_NODE_SELECTOR,
    tolerations: settings.NETCLODE_TOLERATIONS,
    imagePullSecrets: pullSecret ? [{ name: pullSecret }] : undefined,
  };
}

/**
 * A FUSE driver such as JuiceFS mounts the volume again when its own process restarts. A running container sees that
 * only with propagation. It is a setting because a node whose mounts are private refuses such a container.
 */
export function volumeMount(settings: KubernetesSettings, name: string, mountPath: string): V1VolumeMount {
  if (settings.NETCLODE_MOUNT_PROPAGATION === "none") return { name, mountPath };
  return { name, mountPath, mountPropagation: "HostToContainer" };
}

/**
 * A volume is attached to one node at a time, so a pod on another node has to wait for those that use it to end. It
 * is only a preference, since there may be no such pod.
 */
export function nearUsersOfVolume(id: string): V1PodAffinity {
  return {
    preferredDuringSchedulingIgnoredDuringExecution: VOLUME_LABELS.map((label) => ({
      weight: 100,
      podAffinityTerm: {
        topologyKey: "kubernetes.io/hostname",
        labelSelector: { matchLabels: { [LABEL[label]]: id } },
      },
    })),
  };
}

function container(settings: KubernetesSettings, id: string, size: Size): V1Container {
  const cpu = (share: number): string => `${Math.ceil(size.cpus * share * 1000)}m`;
  const memory = (share: number): string => mebibytes(size.memoryBytes * share);
  const common: V1Container = {
    name: "agent",
    image: settings.NETCLODE_AGENT_IMAGE,
    imagePullPolicy: "IfNotPresent",
    args: ["--session", id, "--key-file", `${KEY_FOLDER}/key`, "--port", String(AGENT_PORT)],
    ports: [{ name: "agent", containerPort: AGENT_PORT }],
    resources: {
      limits: { cpu: cpu(1), memory: memory(1), "ephemeral-storage": mebibytes(settings.NETCLODE_SCRATCH_DISK) },
      requests: {
        cpu: cpu(settings.NETCLODE_RESERVED_CPU_SHARE),
        memory: memory(settings.NETCLODE_RESERVED_MEMORY_SHARE),
        "ephemeral-storage": "0",
      },
    },
    // Folders of the volume rather than its top, where some file systems reserve names. The top also has the
    // folder "snapshots", which must stay out of the sandbox's reach.
    volumeMounts: [
      { ...volumeMount(settings, "volume", "/agent"), subPath: "home" },
      { ...volumeMount(settings, "volume", "/var/lib/netclode"), subPath: "system" },
      { name: "key", mountPath: KEY_FOLDER, readOnly: true },
    ],
  };
  if (settings.NETCLODE_DOCKER === "off") {
    // sudo and apt need the runtime's other default capabilities.
    return {
      ...common,
      securityContext: { capabilities: { drop: ["NET_RAW", "MKNOD"] }, seccompProfile: { type: "RuntimeDefault" } },
    };
  }
  return {
    ...common,
    securityContext: { privileged: true },
    env: [{ name: "NETCLODE_DOCKER", value: "on" }],
    lifecycle: { preStop: { exec: { command: ["/usr/local/lib/netclode/docker-daemon", "stop"] } } },
  };
}

/** Kubernetes deletes an object with this metadata when the set goes, even one that is made after that. */
export function ownedBy({ metadata }: Stored<"statefulsets">, name: string): V1ObjectMeta {
  return {
    name,
    labels: labelsFor({ [LABEL.session]: metadata.name }),
    ownerReferences: [{ apiVersion: "apps/v1", kind: "StatefulSet", name: metadata.name, uid: metadata.uid }],
  };
}

export function volumeClaim(settings: KubernetesSettings, set: Stored<"statefulsets">): V1PersistentVolumeClaim {
  return {
    metadata: ownedBy(set, set.metadata.name),
    spec: {
      accessModes: ["ReadWriteOnce"],
      storageClassName: settings.NETCLODE_STORAGE_CLASS,
      resources: { requests: { storage: mebibytes(sizeOf(set).diskBytes) } },
    },
  };
}

export function mebibytes(bytes: number): string {
  return `${Math.ceil(bytes / MIB)}Mi`;
}
