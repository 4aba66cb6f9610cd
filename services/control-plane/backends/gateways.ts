// How a backend runs the gateway, and fences a sandbox so that the gateway is its only way out.
import { messageOf, NetclodeError } from "#lib/base/errors.js";
import { CONTROL_IDENTITY, type GatewayKey } from "#lib/gateway/gateway-key.js";
import type { Visit } from "#lib/gateway/records.js";
import { GatewayService } from "#proto/netclode/v1/gateway_pb.js";
import { connectToAgent } from "../agents/agents.js";
import type { AgentAddress, RunningSandbox } from "./sandboxes.js";

const ANSWER_MS = 5_000;

export interface TcpAddress {
  host: string;
  port: number;
}

/** Whose record has been written. */
export interface GatewayChange {
  /** A session's id. */
  session?: string;
  /** A secret's id. */
  secret?: string;
}

/** What an agent needs in order to reach the gateway. A local one needs nothing. */
export interface GatewayAccess {
  address?: TcpAddress;
  key?: Buffer;
  certificate?: string;
}

/** Has the sandbox try these addresses, and returns those that it reached. */
export type Probe = (addresses: TcpAddress[]) => Promise<TcpAddress[]>;

export interface Gateways {
  /** Whether sessions can reach the control plane's machine, as host.netclode.internal. */
  readonly hasHostMachine: boolean;
  /** It is made when it is first needed. */
  key(): Promise<GatewayKey>;
  /** Fails with the cause if it is known already that a new session could not be fenced. */
  requireFence(): Promise<void>;
  /**
   * Makes sure that the sandbox has no other way out, and returns a warning or "". Fails with "forbidden" if it has
   * one. Each replica may call this for each boot, and no code of the user's has run until one has succeeded.
   */
  fence(sandbox: RunningSandbox, probe: Probe, signal: AbortSignal): Promise<string>;
  /** Has the gateways read the session's policy, and fails unless one is running. */
  accessFor(id: string): Promise<GatewayAccess>;
  /** When it returns, each gateway that is running has applied the change, and has stored that session's log. */
  refresh(change: GatewayChange): Promise<void>;
  /** The latest first. */
  readVisits(id: string): Promise<Visit[]>;
}

/** Calls `refresh` after a write. If that fails, the user must know both that it is stored and that it may not apply. */
export async function putInForce(gateways: Gateways, change: GatewayChange): Promise<void> {
  try {
    await gateways.refresh(change);
  } catch (error) {
    throw new NetclodeError("failed", `The change is saved, but may not be in force yet. ${messageOf(error)}`);
  }
}

/** Calls one gateway's Refresh, and returns the certificate of its authority. */
export async function callRefresh(address: AgentAddress, key: GatewayKey, change: GatewayChange): Promise<string> {
  const connection = connectToAgent(CONTROL_IDENTITY, key.forControl(), address);
  try {
    const signal = AbortSignal.timeout(ANSWER_MS);
    return (await connection.call(GatewayService.method.refresh, change, { signal })).certificate;
  } finally {
    connection.close();
  }
}
