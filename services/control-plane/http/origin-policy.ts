// Keeps other web sites, and names that have been rebound to this machine, away from the API.
import type { IncomingHttpHeaders } from "node:http";
import { isIpAddress, isLoopback, type ListenAddress } from "#lib/urls/listen-address.js";

export class OriginPolicy {
  private readonly isOnLoopback: boolean;

  constructor(
    addresses: readonly ListenAddress[],
    private readonly publicUrl: URL | undefined,
  ) {
    this.isOnLoopback = addresses.every(({ host }) => isLoopback(host));
  }

  /** Why a request with these headers is refused, or undefined when it is not. */
  refusal(headers: IncomingHttpHeaders): string | undefined {
    const authority = String(headers[":authority"] ?? headers.host ?? "");
    if (!URL.canParse(`http://${authority}`)) return "The request has no valid Host header.";
    const { hostname } = new URL(`http://${authority}`);
    const { origin } = headers;
    if (origin !== undefined && origin === this.publicUrl?.origin) return undefined;
    // Inside a cluster, programs reach the API by service names that no setting lists. Browsers do not.
    const mustKnowName = this.isOnLoopback || (this.publicUrl !== undefined && origin !== undefined);
    const isKnownName = isLoopback(hostname) || isIpAddress(hostname) || hostname === this.publicUrl?.hostname;
    if (mustKnowName && !isKnownName)
      return "This server does not go by that host name. Set NETCLODE_PUBLIC_URL to it.";
    if (origin === undefined) return undefined;
    const isSameOrigin = URL.canParse(origin) && new URL(origin).host === authority.toLowerCase();
    return isSameOrigin
      ? undefined
      : "Requests from other web origins are refused. Behind a proxy, set NETCLODE_PUBLIC_URL.";
  }
}
