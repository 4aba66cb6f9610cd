// Listing and changing the variables of a session.
import { VariableService } from "#proto/netclode/v1/variable_pb.js";
import { refOf, type SessionRef } from "./session.js";
import type { CallOptions, Rpc } from "./transport/rpc.js";

const { method } = VariableService;

/**
 * The variables that a session gives to its shells and commands. A change reaches whatever starts after it, and lasts
 * across pauses. No method resumes a paused session.
 */
export class Variables {
  /** @internal */
  constructor(private readonly rpc: Rpc) {}

  /** Returns the names, sorted. */
  async list(session: SessionRef, options?: CallOptions): Promise<string[]> {
    await this.rpc.require("variables", options);
    return (await this.rpc.callRetrying(method.listVariables, { session: refOf(session) }, options)).names;
  }

  /** Adds or replaces these variables, and keeps the others. If one is refused, none is set. */
  async set(session: SessionRef, variables: Record<string, string>, options?: CallOptions): Promise<void> {
    await this.rpc.require("variables", options);
    await this.rpc.callRetrying(method.changeVariables, { session: refOf(session), set: variables }, options);
  }

  /** Removes these variables. `missing` has the names that were not set. */
  async unset(session: SessionRef, names: string[], options?: CallOptions): Promise<{ missing: string[] }> {
    await this.rpc.require("variables", options);
    const request = { session: refOf(session), unset: names };
    const { missing } = await this.rpc.callRetrying(method.changeVariables, request, options);
    return { missing };
  }
}
