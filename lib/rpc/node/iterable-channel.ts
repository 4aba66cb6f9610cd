// Presents a stream that the Connect library serves (gRPC, gRPC-Web, JSON, HTTP/1.1) as a link.
import { type DescMethod, type Message, toBinary } from "@bufbuild/protobuf";
import { NetclodeError } from "../../base/errors.js";
import { Deferred, onAbort } from "../../base/waiting.js";
import { Link } from "../channel.js";
import { fromConnectError, toConnectError } from "../status.js";
import { decode } from "../stream.js";

export class IterableLink extends Link {
  private readonly outbox: Uint8Array[] = [];
  private status: { error: NetclodeError | undefined } | undefined;
  private hasOutput = new Deferred();
  private mayRead: Deferred | undefined;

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
      for (;;) {
        const message = this.outbox.shift();
        if (message) yield decode(this.method.output, message);
        else if (this.status?.error) throw toConnectError(this.status.error);
        else if (this.status) return;
        else {
          this.hasOutput = new Deferred();
          this.hasDrained();
          await this.hasOutput.promise;
        }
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
    this.hasOutput.resolve();
    return false;
  }

  protected writeEnd(error: NetclodeError | undefined): void {
    this.status ??= { error };
    this.hasOutput.resolve();
  }

  protected setReading(isReading: boolean): void {
    this.mayRead?.resolve();
    this.mayRead = isReading ? undefined : new Deferred();
  }

  protected destroy(): void {
    this.outbox.length = 0;
    this.writeEnd(new NetclodeError("canceled", "The call was canceled."));
  }

  private async read(requests: AsyncIterable<Message> | Iterable<Message>): Promise<void> {
    for await (const request of requests) {
      this.received(toBinary(this.method.input, request));
      await this.mayRead?.promise;
    }
    this.receivedEnd();
  }
}
