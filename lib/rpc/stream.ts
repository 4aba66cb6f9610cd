// One end of a streaming call, as typed messages.
import {
  create,
  type DescMessage,
  type DescMethod,
  fromBinary,
  type MessageInitShape,
  type MessageShape,
  toBinary,
} from "@bufbuild/protobuf";
import { messageOf, NetclodeError } from "#lib/base/errors.js";
import type { Channel, ChannelListener } from "./channel.js";

export type ClientStream<Method extends DescMethod> = Stream<Method["output"], Method["input"]>;
export type ServerStream<Method extends DescMethod> = Stream<Method["input"], Method["output"]>;

export function encode<Desc extends DescMessage>(schema: Desc, message: MessageInitShape<Desc>): Uint8Array {
  try {
    return toBinary(schema, create(schema, message));
  } catch (error) {
    throw new NetclodeError("invalid", messageOf(error));
  }
}

/** The `bytes` fields of the result are views into `bytes`: copy one before keeping it for long. */
export function decode<Desc extends DescMessage>(schema: Desc, bytes: Uint8Array): MessageShape<Desc> {
  try {
    return fromBinary(schema, bytes);
  } catch (error) {
    throw new NetclodeError("invalid", `A message is not a valid ${schema.name}: ${messageOf(error)}`);
  }
}

/** Read with `listen` where latency counts, or with `next` and `for await` where backpressure does. */
export class Stream<In extends DescMessage, Out extends DescMessage> {
  constructor(
    readonly channel: Channel,
    private readonly incoming: In,
    private readonly outgoing: Out,
  ) {}

  /** Aborts when the call is over for any reason. */
  get signal(): AbortSignal {
    return this.channel.signal;
  }

  /** Sends without waiting, for callers that limit what they send themselves. False means that the channel is full. */
  send(message: MessageInitShape<Out>): boolean {
    return this.channel.send(encode(this.outgoing, message));
  }

  /** Sends, then waits until there is room for more. Rejects when the call is over. */
  async write(message: MessageInitShape<Out>): Promise<void> {
    if (!this.send(message)) await this.channel.drained();
  }

  listen(listener: ChannelListener<MessageShape<In>>): void {
    this.channel.listen({
      message: (bytes) => listener.message(decode(this.incoming, bytes)),
      end: (error) => listener.end(error),
    });
  }

  /** The next message, or undefined at a clean end. */
  async next(): Promise<MessageShape<In> | undefined> {
    const bytes = await this.channel.next();
    return bytes && decode(this.incoming, bytes);
  }

  /** The message that the stream must start with. */
  async first(): Promise<MessageShape<In>> {
    const message = await this.next();
    if (!message) throw new NetclodeError("invalid", `The stream ended before its first ${this.incoming.name}.`);
    return message;
  }

  /** Leaving the loop early does not end the call. */
  async *[Symbol.asyncIterator](): AsyncGenerator<MessageShape<In>, void> {
    while (true) {
      const message = await this.next();
      if (!message) return;
      yield message;
    }
  }
}

export function methodPath(method: DescMethod): string {
  return `/${method.parent.typeName}/${method.name}`;
}
