// Presents a stream that the Connect library serves (gRPC, gRPC-Web, JSON, HTTP/1.1) as a channel.
import { type DescMethod, type Message, toBinary } from "@bufbuild/protobuf";
import { NetclodeError } from "#lib/base/errors.js";
import { Deferred, onAbort } from "#lib/base/waiting.js";
import { Channel } from "../channel.js";
import { fromConnectError, toConnectError } from "../status.js";
import { decode } from "../stream.js";

export class IterableChannel extends Channel {
  private readonly outbox: Uint8Array[] = [];
  private status: { error: NetclodeError | undefined } | undefined;
  private outputReady = new Deferred();
  /** Set while reading is paused, and resolved when it may go on. */
  private readingResumed: Deferred | undefined;

  constructor(
    private readonly method: DescMethod,
    requests: AsyncIterable<Message> | Iterable<Message>,
    signal: AbortSignal,
  ) {
    super("server");
    onAbort(signal, () => this.abort(new NetclodeError("unavailable", "The connection was lost.")));
    this.read(requests).catch((error: unknown) => this.refuse(fromConnectError(error)));
  }

  async *responses(): AsyncGenerator<Message, void> {
    try {
      while (true) {
        const message = this.outbox.shift();
        if (message) {
          yield decode(this.method.output, message);
          continue;
        }
        if (this.status?.error) throw toConnectError(this.status.error);
        if (this.status) return;
        this.outputReady = new Deferred();
        this.hasDrained();
        await this.outputReady.promise;
      }
    } finally {
      this.abort();
    }
  }

  get unsentBytes(): number {
    return this.outbox.reduce((bytes, message) => bytes + message.length, 0);
  }

  protected write(message: Uint8Array): boolean {
    this.outbox.push(message);
    this.outputReady.resolve();
    return false;
  }

  protected writeEnd(error: NetclodeError | undefined): void {
    this.status ??= { error };
    this.outputReady.resolve();
  }

  protected setReading(isReading: boolean): void {
    this.readingResumed?.resolve();
    this.readingResumed = isReading ? undefined : new Deferred();
  }

  protected destroy(): void {
    this.outbox.length = 0;
    this.writeEnd(new NetclodeError("canceled", "The call was canceled."));
  }

  private async read(requests: AsyncIterable<Message> | Iterable<Message>): Promise<void> {
    for await (const request of requests) {
      this.received(toBinary(this.method.input, request));
      await this.readingResumed?.promise;
    }
    this.receivedEnd();
  }
}
