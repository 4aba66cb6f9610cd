// The control plane's settings, from NETCLODE_* variables. docs/settings.md describes each.
import * as v from "valibot";
import { NetclodeError } from "#lib/base/errors.js";
import { parseBytes, parseDurationMs } from "#lib/base/units.js";
import { AddressPolicy } from "#lib/host/address-policy.js";
import { LOG_LEVEL, numberLike, oneOf, parsedWith, readSettings } from "#lib/host/settings.js";
import { isLoopback, parseListenAddress } from "#lib/urls/listen-address.js";
import { MIB } from "#proto/limits.js";
import { parsePreviewDomain } from "./previews/domain.js";
import { SIGN_ON_ENTRIES, signOnSettingsOf } from "./sign-on/settings.js";

function parsePublicUrl(text: string): URL {
  const spelled = text.includes("://") ? text : `https://${text}`;
  if (!/^https?:/i.test(spelled) || !URL.canParse(spelled)) throw new Error(`"${text}" is not an http or https URL.`);
  return new URL(spelled);
}

/** Takes an e-mail address, with or without `mailto:`, or an https URL. */
function parsePushContact(text: string): string {
  const address = /^(?:mailto:\s*)?([^\s@:<>]+@[^\s@:<>]+\.[^\s@:<>]+)$/i.exec(text)?.[1];
  if (address) return `mailto:${address}`;
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (url?.protocol === "https:" && !isLoopback(url.hostname)) return url.href;
  throw new Error(`"${text}" is not a public e-mail address or https URL.`);
}

function parseBufferMemory(text: string): number {
  const bytes = parseBytes(text);
  if (bytes < 32 * MIB) throw new Error(`"${text}" is too little for a few transfers. Give at least 32Mi.`);
  return bytes;
}

const sizeLimit = v.optional(
  parsedWith((text) => (text === "0" ? 0 : parseBytes(text))),
  "0",
);

const ENTRIES = {
  NETCLODE_BACKEND: v.optional(oneOf("local", "kubernetes"), "local"),
  NETCLODE_LISTEN: v.optional(parsedWith(parseListenAddress)),
  NETCLODE_METRICS_LISTEN: v.optional(parsedWith(parseListenAddress)),
  NETCLODE_TLS_CERT_FILE: v.optional(v.string()),
  NETCLODE_TLS_KEY_FILE: v.optional(v.string()),
  NETCLODE_PUBLIC_URL: v.optional(parsedWith(parsePublicUrl)),
  NETCLODE_PREVIEW_DOMAIN: v.optional(parsedWith(parsePreviewDomain)),
  NETCLODE_PUBLIC_PREVIEWS: v.optional(oneOf("on", "off"), "on"),
  NETCLODE_LOG_LEVEL: LOG_LEVEL,
  NETCLODE_IDLE_PAUSE: v.optional(parsedWith(parseDurationMs)),
  NETCLODE_AUTO_SNAPSHOTS: v.optional(parsedWith(parseDurationMs), "30s"),
  NETCLODE_NOTIFICATION_RANGES: v.optional(parsedWith((text) => new AddressPolicy(text))),
  NETCLODE_PUSH_CONTACT: v.optional(parsedWith(parsePushContact)),
  NETCLODE_MAX_SESSIONS_PER_USER: v.optional(numberLike(/^\d+$/, "a whole number"), "0"),
  NETCLODE_MAX_CPUS: v.optional(numberLike(/^\d+(\.\d+)?$/, "a number of cores"), "0"),
  NETCLODE_MAX_MEMORY: sizeLimit,
  NETCLODE_MAX_DISK: sizeLimit,
  // A third of the pod's limit in deploy/k8s. The program, and buffers that await collection, need the rest.
  NETCLODE_BUFFER_MEMORY: v.optional(parsedWith(parseBufferMemory), "256Mi"),
  NETCLODE_REPLICA_SERVICE: v.optional(v.string()),
  ...SIGN_ON_ENTRIES,
};

export type Settings = v.InferOutput<v.ObjectSchema<typeof ENTRIES, undefined>>;

export function readControlPlaneSettings(env: NodeJS.ProcessEnv): Settings {
  const settings = readSettings(env, ENTRIES);
  if (Boolean(settings.NETCLODE_TLS_CERT_FILE) !== Boolean(settings.NETCLODE_TLS_KEY_FILE)) {
    throw new NetclodeError("invalid", "Set both NETCLODE_TLS_CERT_FILE and NETCLODE_TLS_KEY_FILE, or neither.");
  }
  signOnSettingsOf(settings);
  return settings;
}
