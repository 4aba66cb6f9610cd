// How calls reach a control plane. Node and browsers each have their own way.
import type { DescMessage, DescMethod, DescMethodUnary, MessageInitShape, MessageShape } from "@bufbuild/protobuf";
import type { Channel } from "#lib/rpc/channel.js";

export const ASK_OPERATOR_TO_UPGRADE = "Ask its operator to upgrade netclode.";

/** Every failure is a NetclodeError. */
export interface Transport {
  /** Names the control plane in messages, such as "the local control plane". */
  readonly label: string;
  /** The next step, for when the control plane is too old for a call. */
  readonly upgradeAdvice: string;
  call<In extends DescMessage, Out extends DescMessage>(
    method: DescMethodUnary<In, Out>,
    request: MessageInitShape<In>,
    signal: AbortSignal | undefined,
  ): Promise<MessageShape<Out>>;
  /** A bulk stream stays off the connection that terminals use, so that a copy never delays a key. */
  open(method: DescMethod, isBulk: boolean, signal: AbortSignal | undefined): Promise<Channel>;
  close(): void;
}
