// Where a request is to go. The request must agree with itself and with its tunnel, since a server that has several
// names could otherwise be asked for one that the rules never saw.
import type { IncomingMessage } from "node:http";
import { NetclodeError } from "#lib/base/errors.js";
import { printable } from "#lib/base/printable.js";
import { formatTarget, HTTP_PORT, HTTPS_PORT, readAuthority, readTarget, type Target } from "#lib/network/target.js";

export interface Destination {
  target: Target;
  /** Whether the gateway is to reach the host over TLS. */
  isSecure: boolean;
  /** With the query, exactly as the client sent it. */
  path: string;
}

/** `tunnel` is the CONNECT's target, for a request that has come through TLS which the gateway has ended. */
export function readDestination({ url = "" }: IncomingMessage, tunnel: Target | undefined): Destination {
  if (tunnel) return { target: tunnel, isSecure: true, path: url };
  const [, scheme = "", authority = "", rest = ""] = /^(https?):\/\/([^/?]*)(.*)$/i.exec(url) ?? [];
  const isSecure = scheme.toLowerCase() === "https";
  const target = readTarget(authority, isSecure ? HTTPS_PORT : HTTP_PORT);
  if (!target) throw new NetclodeError("invalid", "This is a proxy. Ask it for a whole http:// URL, or use CONNECT.");
  return { target, isSecure, path: rest.startsWith("/") ? rest : `/${rest}` };
}

/** Throws "forbidden" if the request names any other host than its destination. */
export function requireSameHost(request: IncomingMessage, { target, path }: Destination): void {
  const headers = request.headersDistinct.host ?? [];
  const named = readAuthority(headers[0] ?? "");
  if (headers.length !== 1 || named?.host !== target.host || (named.port ?? target.port) !== target.port) {
    const given = printable(headers.join(", "), 100);
    throw new NetclodeError("forbidden", `The Host header, "${given}", is not ${formatTarget(target)}.`);
  }
  // A whole URL in place of the path would win over the header.
  if (!path.startsWith("/") && path !== "*") {
    throw new NetclodeError("forbidden", `A request through the tunnel to ${formatTarget(target)} must give a path.`);
  }
}

export function readConnectTarget({ url = "" }: IncomingMessage): Target {
  const target = readTarget(url);
  if (!target) throw new NetclodeError("invalid", `CONNECT needs HOST:PORT, and got "${printable(url, 100)}".`);
  return target;
}
