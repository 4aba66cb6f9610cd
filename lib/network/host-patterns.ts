// Reads the hosts that users type for a rule or a secret, and gives each the one spelling that is stored.
import { NetclodeError } from "#lib/base/errors.js";
import { printable } from "#lib/base/printable.js";
import { PRESETS } from "./presets.js";
import { HOST_MACHINE, HTTP_PORT, HTTPS_PORT, isIpAddress, readAuthority, type Target } from "./target.js";

/** Stands for an empty list of hosts. */
export const NO_HOSTS = "none";
export const EVERY_HOST = "*";

/** The words of these texts. People also list hosts with commas or spaces between them, and in quotes. */
export function splitHosts(texts: string[]): string[] {
  return texts.flatMap((text) => {
    const words = text.match(/[^\s,"']+/g);
    if (!words) throw new NetclodeError("invalid", "A host is empty. Write it like example.com.");
    return words;
  });
}

/** Returns example.com, *.example.com or *, each perhaps with :PORT, or else a preset. */
export function readHostPattern(typed: string, isAllowed = true): string {
  const text = typed.toLowerCase();
  const refuse = (why: string): NetclodeError => new NetclodeError("invalid", `"${printable(typed, 80)}" ${why}`);
  if (text.startsWith("@")) {
    if (Object.hasOwn(PRESETS, text)) return text;
    throw refuse(`is not a preset. There are ${Object.keys(PRESETS).join(", ")}.`);
  }
  if (text === NO_HOSTS) throw refuse("is not a host. It stands alone, for a new session that may reach nothing.");
  // The text is not repeated here, since it may hold a password.
  if (text.includes("@")) throw new NetclodeError("invalid", "A host takes no user or password. Give the host alone.");

  const authority = text.replace(/^(https?|wss?):\/\//, "").replace(/\/$/, "");
  if (authority.includes("/")) throw refuse("is not just a host. Paths and address ranges cannot be told apart.");
  // A stand-in for the star lets the rest be read as any other host is.
  const hasStar = /^\*($|[.:])/.test(authority);
  const parsed = readAuthority(hasStar ? `x${authority.slice(1)}` : authority);
  if (!parsed || authority === "*.") {
    throw refuse("is not a host. Write it like example.com, *.example.com, example.com:8443 or [2001:db8::1].");
  }
  if (isAllowed && parsed.host === HOST_MACHINE && parsed.port === undefined) {
    throw refuse(`needs a port, such as ${HOST_MACHINE}:5432.`);
  }
  const host = hasStar ? `*${parsed.host.slice(1)}` : parsed.host;
  return parsed.port === undefined ? host : `${host}:${parsed.port}`;
}

/** One pattern that is not a preset. */
export interface HostPattern {
  host: string;
  port: number | undefined;
}

/** What a stored pattern stands for. A preset that only a newer release knows stands for nothing. */
export function expandPattern(stored: string): HostPattern[] {
  const texts = stored.startsWith("@") ? (PRESETS[stored]?.hosts ?? []) : [stored];
  return texts.map((text) => {
    const [, host = text, port] = /^(.*):(\d+)$/.exec(text) ?? [];
    return { host, port: port === undefined ? undefined : Number(port) };
  });
}

/** Whether the pattern's host takes in `host`, which may be a pattern too. No star reaches the host machine. */
export function coversHost(pattern: string, host: string): boolean {
  if (pattern === host) return true;
  if (!pattern.startsWith("*") || host === HOST_MACHINE) return false;
  return pattern === EVERY_HOST || (host.endsWith(pattern.slice(1)) && !isIpAddress(host));
}

/** The shortest pattern that allows the target. */
export function patternFor({ host, port }: Target): string {
  const isUsualPort = port === HTTP_PORT || port === HTTPS_PORT;
  return isUsualPort && host !== HOST_MACHINE ? host : `${host}:${port}`;
}
