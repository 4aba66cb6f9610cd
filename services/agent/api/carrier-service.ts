// CarrierService: keeps a call running while its client is between two links.
import { type DescMethod, getOption } from "@bufbuild/protobuf";
import { NetclodeError } from "#lib/base/errors.js";
import { printable } from "#lib/base/printable.js";
import { CarriedChannel } from "#lib/rpc/carried-channel.js";
import { methodPath, type ServerStream } from "#lib/rpc/stream.js";
import { CARRIED_WAIT_MS } from "#proto/limits.js";
import { action } from "#proto/netclode/v1/access_pb.js";
import { CarrierService, type CarryRequest } from "#proto/netclode/v1/carrier_pb.js";
import { SANDBOX_SERVICES } from "#proto/sandbox-services.js";
import type { AgentRouter } from "./router.js";

/** As many as the control plane lets one user have open, and twice what a forward carries. */
const MAX_CALLS = 4096;

type Carrier = (typeof CarrierService.method)[keyof typeof CarrierService.method];

interface CarriedCall {
  /** Only this method may bring another link, since the control plane has checked its action and no other. */
  carrier: Carrier;
  channel: CarriedChannel;
  /** An old link may still be ending when the next has begun. */
  links: number;
  /** Runs while there is no link. */
  expiry?: NodeJS.Timeout;
}

export function addCarrierService(router: AgentRouter): void {
  const calls = new CarriedCalls(router);
  for (const carrier of Object.values(CarrierService.method)) {
    router.stream(carrier, (link) => calls.serve(carrier, link));
  }
}

class CarriedCalls {
  private readonly calls = new Map<string, CarriedCall>();

  constructor(private readonly router: AgentRouter) {}

  async serve(carrier: Carrier, link: ServerStream<Carrier>): Promise<void> {
    const first = await link.first();
    const { id } = first;
    const call = first.method ? this.start(carrier, first) : this.calls.get(id);
    if (call?.carrier !== carrier) throw new NetclodeError("not-found", "The session no longer has this call.");
    clearTimeout(call.expiry);
    call.links++;
    try {
      await call.channel.carryOn(link, first);
      this.end(id, call);
    } finally {
      call.links--;
      const isWaiting = call.links === 0 && this.calls.get(id) === call;
      if (isWaiting) call.expiry = setTimeout(() => this.end(id, call), CARRIED_WAIT_MS);
    }
  }

  private start(carrier: Carrier, { id, method: path }: CarryRequest): CarriedCall {
    if (!/^[0-9a-f]{32}$/.test(id) || this.calls.has(id)) {
      throw new NetclodeError("invalid", "A carried call needs a new id of 32 hex digits.");
    }
    if (!carriedBy(carrier).some((method) => methodPath(method) === path)) {
      throw new NetclodeError("unsupported", `${carrier.name} cannot carry ${printable(path, 100)}.`);
    }
    if (this.calls.size >= MAX_CALLS) {
      throw new NetclodeError("limit", `The session has ${MAX_CALLS} connections and copies open, which is the limit.`);
    }
    const call = { carrier, channel: new CarriedChannel("server"), links: 0 };
    this.calls.set(id, call);
    void this.router.serveChannel(path, call.channel, { token: "" });
    return call;
  }

  private end(id: string, call: CarriedCall): void {
    this.calls.delete(id);
    call.channel.abort();
  }
}

function carriedBy(carrier: Carrier): DescMethod[] {
  return SANDBOX_SERVICES.filter((service) => service !== CarrierService)
    .flatMap(({ methods }) => methods)
    .filter((method) => method.methodKind !== "unary" && getOption(method, action) === getOption(carrier, action));
}
