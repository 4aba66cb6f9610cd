// Typed calls on a wire, and the rule for trying one again.
import type { DescMessage, DescMethod, DescMethodUnary, MessageInitShape, MessageShape } from "@bufbuild/protobuf";
import { hasReason, NetclodeError } from "../../proto/errors.js";
import { FEATURES, type Feature } from "../../proto/features.js";
import { TokenService } from "../../proto/netclode/v1/token_pb.js";
import { backoffMs, onAbort, sleep } from "../../proto/waiting.js";
import { type ClientStream, Stream } from "../../proto/wire/stream.js";
import type { Wire } from "./wire.js";

/** Long enough to get past a replica that is stopping, and short enough to report a wrong address promptly. */
const RETRY_FOR_MS = 1_500;

export interface CallOptions {
  signal?: AbortSignal | undefined;
}

export class Rpc {
  constructor(private readonly wire: Wire) {}

  call<In extends DescMessage, Out extends DescMessage>(
    method: DescMethodUnary<In, Out>,
    request: MessageInitShape<In>,
    { signal }: CallOptions = {},
  ): Promise<MessageShape<Out>> {
    return this.wire.call(method, request, signal);
  }

  /** For calls that are safe to repeat. */
  callRetrying<In extends DescMessage, Out extends DescMessage>(
    method: DescMethodUnary<In, Out>,
    request: MessageInitShape<In>,
    options: CallOptions = {},
  ): Promise<MessageShape<Out>> {
    return retrying(() => this.call(method, request, options), options.signal);
  }

  /** Fails with "unsupported" and the remedy, unless the control plane has `feature`. */
  async require(feature: Feature, options?: CallOptions): Promise<void> {
    // It asks each time, since the server may have been upgraded or rolled back meanwhile.
    const { features } = await this.callRetrying(TokenService.method.getCaller, {}, options);
    if (features.includes(feature)) return;
    throw new NetclodeError(
      "unsupported",
      `The control plane is too old to ${FEATURES[feature]}. ${this.wire.upgradeAdvice}`,
    );
  }

  /** The signal covers the whole stream. The caller must read it to its end, or abort its link. */
  async open<Method extends DescMethod>(
    method: Method,
    { signal, isBulk = false }: CallOptions & { isBulk?: boolean } = {},
  ): Promise<ClientStream<Method>> {
    const link = await this.wire.open(method, isBulk, signal);
    onAbort(
      link.signal,
      onAbort(signal, (error) => link.abort(error)),
    );
    return new Stream(link, method.output, method.input);
  }
}

export async function retrying<Result>(
  attempt: () => Promise<Result>,
  signal: AbortSignal | undefined,
): Promise<Result> {
  const deadline = Date.now() + RETRY_FOR_MS;
  for (let failures = 0; ; failures++) {
    try {
      return await attempt();
    } catch (error) {
      if (!hasReason(error, "unavailable") || Date.now() > deadline) throw error;
      await sleep(backoffMs(failures, 50, 500), signal);
    }
  }
}

/** `crypto.randomUUID` is missing on pages served over plain HTTP. */
export function randomId(): string {
  return Array.from(crypto.getRandomValues(new Uint8Array(16)), (byte) => byte.toString(16).padStart(2, "0")).join("");
}
