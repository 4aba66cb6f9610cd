// The host and port that a connection goes to, in the one spelling that rules are compared with.
import { MAX_PORT } from "#proto/limits.js";

/** In a local session, this names the loopback of the machine that the session runs on. */
export const HOST_MACHINE = "host.netclode.internal";

export const HTTP_PORT = 80;
export const HTTPS_PORT = 443;

/** The longest name that DNS allows. */
const MAX_HOST_LENGTH = 253;
/** It leaves out whatever a URL would take for the start of a user, a path or an escape. */
const AUTHORITY_FORM = /^(\[[0-9a-f:.]+\]|[^\s\p{Cc}:/\\?#@%[\]]+)(?::(\d{1,5}))?$/iu;
const HOST_FORM = /^(\[[0-9a-f:]+\]|[a-z0-9_][a-z0-9_-]*(\.[a-z0-9_-]+)*)$/;
/** An IPv4 address in the form of an IPv6 one, as a URL spells it. */
const MAPPED_IPV4 = /^\[::ffff:(\w+):(\w+)\]$/;

export interface Target {
  /** In lower-case ASCII, without a final dot. An IPv6 address is in brackets. */
  host: string;
  port: number;
}

/**
 * Reads HOST or HOST:PORT. The URL parser gives each host its usual spelling, so that `EXAMPLE.com.` is `example.com`,
 * and `2130706433`, `0x7f.1` and `[::ffff:7f00:1]` are all `127.0.0.1`. Undefined if the text is anything else.
 */
export function readAuthority(text: string): { host: string; port: number | undefined } | undefined {
  const [, typedHost, typedPort] = AUTHORITY_FORM.exec(text) ?? [];
  if (typedHost === undefined || !URL.canParse(`http://${typedHost}`)) return undefined;
  const host = new URL(`http://${typedHost}`).hostname
    .replace(/\.$/, "")
    .replace(MAPPED_IPV4, (_address, high, low) => ipv4Of(high, low));
  const port = typedPort === undefined ? undefined : Number(typedPort);
  if (host.length > MAX_HOST_LENGTH || !HOST_FORM.test(host)) return undefined;
  return port === 0 || (port ?? 0) > MAX_PORT ? undefined : { host, port };
}

/** The IPv4 address in the last two groups of an IPv6 one. A group that was left out is zero. */
export function ipv4Of(high: string | undefined, low: string | undefined): string {
  const groups = [high, low].map((group) => Number.parseInt(group || "0", 16));
  return groups.flatMap((group) => [group >> 8, group & 0xff]).join(".");
}

/** Like `readAuthority`. Without `defaultPort`, the text must have a port. */
export function readTarget(text: string, defaultPort?: number): Target | undefined {
  const { host, port = defaultPort } = readAuthority(text) ?? {};
  return host === undefined || port === undefined ? undefined : { host, port };
}

export function formatTarget({ host, port }: Target): string {
  return `${host}:${port}`;
}

export function isSameTarget(a: Target, b: Target | undefined): boolean {
  return a.host === b?.host && a.port === b.port;
}

export function isIpAddress(host: string): boolean {
  return /^(\[.*\]|[\d.]+)$/.test(host);
}

/** A host as sockets and certificates take it. */
export function withoutBrackets(host: string): string {
  return host.replace(/^\[(.*)\]$/, "$1");
}
