// The Kubernetes backend's settings, from NETCLODE_* variables. docs/settings.md describes each.
import * as v from "valibot";
import { NetclodeError } from "#lib/base/errors.js";
import { parseBytes, parseDurationMs } from "#lib/base/units.js";
import { numberLike, oneOf, parsedWith, readSettings } from "#lib/host/settings.js";
import { IMAGES_SETTING } from "../images.js";

const text = v.optional(v.string());
const bytes = (otherwise: string) => v.optional(parsedWith(parseBytes), otherwise);
const share = (otherwise: string) => v.optional(numberLike(/^(0?\.\d+|1(\.0*)?)$/, "a share such as 0.25"), otherwise);

function json<Schema extends v.GenericSchema>(schema: Schema, example: string) {
  return parsedWith((given): v.InferOutput<Schema> => {
    const result = v.safeParse(v.pipe(v.string(), v.parseJson(), schema), given);
    if (!result.success) throw new Error(`it should be JSON such as ${example}.`);
    return result.output;
  });
}

const ENTRIES = {
  NETCLODE_KUBE_CONTEXT: text,
  NETCLODE_SANDBOX_NAMESPACE: v.optional(v.string(), "netclode-sandboxes"),
  NETCLODE_AGENT_IMAGE: v.string(),
  NETCLODE_IMAGES: IMAGES_SETTING,
  NETCLODE_IMAGE_PULL_SECRET: text,
  NETCLODE_POOL_SIZE: v.optional(numberLike(/^\d{1,3}$/, "a whole number below 1000"), "2"),
  NETCLODE_DEFAULT_CPUS: v.optional(numberLike(/^(?=.*[1-9])\d+(\.\d+)?$/, "a number of cores"), "2"),
  NETCLODE_DEFAULT_MEMORY: bytes("4Gi"),
  NETCLODE_DEFAULT_DISK: bytes("10Gi"),
  NETCLODE_SCRATCH_DISK: bytes("10Gi"),
  NETCLODE_COPIER_MEMORY: bytes("2Gi"),
  NETCLODE_RESERVED_CPU_SHARE: share("0.05"),
  NETCLODE_RESERVED_MEMORY_SHARE: share("0.125"),
  NETCLODE_STORAGE_CLASS: text,
  NETCLODE_MOUNT_PROPAGATION: v.optional(oneOf("none", "host-to-container"), "none"),
  NETCLODE_RUNTIME_CLASS: text,
  NETCLODE_NODE_SELECTOR: v.optional(json(v.record(v.string(), v.string()), '{"pool": "sandboxes"}')),
  NETCLODE_TOLERATIONS: v.optional(json(v.array(v.looseObject({})), '[{"key": "sandboxes", "operator": "Exists"}]')),
  NETCLODE_DOCKER: v.optional(oneOf("off", "runtime-class", "root-on-node"), "off"),
  NETCLODE_GATEWAY_SERVICE: v.optional(v.string(), "gateway"),
  NETCLODE_GATEWAY_REPLICAS: v.optional(v.string(), "gateway-replicas"),
  NETCLODE_UNENFORCED_FENCE: v.optional(oneOf("refuse", "allow"), "refuse"),
  NETCLODE_START_PATIENCE: v.optional(parsedWith(parseDurationMs), "45s"),
};

export type KubernetesSettings = v.InferOutput<v.ObjectSchema<typeof ENTRIES, undefined>>;

export function readKubernetesSettings(env: NodeJS.ProcessEnv): KubernetesSettings {
  const settings = readSettings(env, ENTRIES);
  if (settings.NETCLODE_DOCKER === "runtime-class" && !settings.NETCLODE_RUNTIME_CLASS) {
    throw new NetclodeError(
      "invalid",
      "Docker makes sandboxes privileged, so it needs NETCLODE_RUNTIME_CLASS to name a runtime such as Kata. To let every user become root on the node instead, set NETCLODE_DOCKER=root-on-node.",
    );
  }
  return settings;
}
