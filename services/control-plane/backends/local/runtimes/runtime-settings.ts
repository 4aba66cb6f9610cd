// The settings that choose and shape the runtime of new local sessions. docs/settings.md describes each.
import * as v from "valibot";
import { NetclodeError } from "#lib/base/errors.js";
import { parseBytes } from "#lib/base/units.js";
import { ENGINE_NAMES } from "#lib/host/container-engine.js";
import { numberLike, oneOf, parsedWith, readSettings } from "#lib/host/settings.js";
import { IMAGES_SETTING } from "../../images.js";
import { RUNTIME_NAMES } from "../session-folder.js";

const ENTRIES = {
  NETCLODE_RUNTIME: v.optional(oneOf("auto", ...RUNTIME_NAMES), "auto"),
  NETCLODE_ISOLATION: v.optional(oneOf("auto", "required", "off"), "auto"),
  NETCLODE_CONTAINER_ENGINE: v.optional(oneOf("auto", ...ENGINE_NAMES), "auto"),
  NETCLODE_AGENT_IMAGE: v.optional(v.pipe(v.string(), v.regex(/^\w\S*$/, "it is not the name of an image."))),
  NETCLODE_IMAGES: IMAGES_SETTING,
  NETCLODE_DEFAULT_CPUS: v.optional(numberLike(/^\d+(\.\d+)?$/, "a number of cores"), "0"),
  NETCLODE_DEFAULT_MEMORY: v.optional(parsedWith(parseBytes)),
};

export type RuntimeSettings = v.InferOutput<v.ObjectSchema<typeof ENTRIES, undefined>>;

export function readRuntimeSettings(env: NodeJS.ProcessEnv): RuntimeSettings {
  const settings = readSettings(env, ENTRIES);
  const { NETCLODE_RUNTIME: runtime, NETCLODE_ISOLATION: isolation } = settings;
  const asksForIsolation = runtime === "bubblewrap" || runtime === "container";
  if ((isolation === "off" && asksForIsolation) || (isolation === "required" && runtime === "none")) {
    throw new NetclodeError(
      "invalid",
      `NETCLODE_RUNTIME is "${runtime}", but NETCLODE_ISOLATION is "${isolation}". Unset one of them.`,
    );
  }
  return settings;
}
