// Reading and changing what a session may reach.
import { type Network as NetworkMessage, NetworkService } from "#proto/netclode/v1/network_pb.js";
import { type Secret, toSecret } from "./secrets.js";
import { refOf, type SessionRef } from "./session.js";
import { isoTime } from "./time.js";
import type { CallOptions, Rpc } from "./transport/rpc.js";

const { method } = NetworkService;

export interface NetworkRule {
  /** Such as "example.com", "*.example.com", "HOST:PORT", "*" or "@npm". */
  host: string;
  allowed: boolean;
}

export interface Network {
  /** False if the session has neither rules nor secrets, and so does not go through the gateway. */
  fenced: boolean;
  /** Oldest first. The last rule that fits a host decides. If none fits, only the secrets' hosts are allowed. */
  rules: NetworkRule[];
  /** One that its owner has deleted has no hosts. */
  secrets: Secret[];
}

/** All the attempts on one port of one host that had the same outcome. */
export interface NetworkLogEntry {
  host: string;
  port: number;
  allowed: boolean;
  count: number;
  lastAt: string;
}

/** The networks of sessions that were created with `allow` or `secrets`. No method resumes a paused session. */
export class Networks {
  /** @internal */
  constructor(private readonly rpc: Rpc) {}

  /** Returns the session's rules and secrets. */
  async get(session: SessionRef, options?: CallOptions): Promise<Network> {
    await this.rpc.require("network", options);
    return toNetwork((await this.rpc.callRetrying(method.getNetwork, { session: refOf(session) }, options)).network);
  }

  /** Allows these hosts at once. Without a port, that is 80 and 443. Fails with "conflict" unless it is fenced. */
  allow(session: SessionRef, hosts: string[], options?: CallOptions): Promise<Network> {
    return this.change(session, hosts, true, options);
  }

  /** Refuses these hosts at once, and ends the connections to them. Without a port, that is every port. */
  deny(session: SessionRef, hosts: string[], options?: CallOptions): Promise<Network> {
    return this.change(session, hosts, false, options);
  }

  /** Returns the hosts that the session has asked for, the latest first. Fails with "conflict" unless it is fenced. */
  async log(session: SessionRef, options?: CallOptions): Promise<NetworkLogEntry[]> {
    await this.rpc.require("network", options);
    const { entries } = await this.rpc.callRetrying(method.getNetworkLog, { session: refOf(session) }, options);
    return entries.map(({ host, port, allowed, count, lastAt }) => ({
      host,
      port,
      allowed,
      count,
      lastAt: isoTime(lastAt) ?? "",
    }));
  }

  private async change(
    session: SessionRef,
    hosts: string[],
    allowed: boolean,
    options?: CallOptions,
  ): Promise<Network> {
    await this.rpc.require("network", options);
    const request = { session: refOf(session), rules: hosts.map((host) => ({ host, allowed })) };
    return toNetwork((await this.rpc.callRetrying(method.changeNetwork, request, options)).network);
  }
}

function toNetwork(message: NetworkMessage | undefined): Network {
  const { fenced = false, rules = [], secrets = [] } = message ?? {};
  return { fenced, rules: rules.map(({ host, allowed }) => ({ host, allowed })), secrets: secrets.map(toSecret) };
}
