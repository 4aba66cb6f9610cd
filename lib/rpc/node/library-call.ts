// One call that the Connect library serves: a unary one, or a stream over gRPC, gRPC-Web, JSON or HTTP/1.1.
//
// The library reads a request before it calls a handler. Here the call is admitted first, and only then is the
// library given the body. If the call is refused, reading that body throws, and the library sends the error in the
// caller's protocol.
import { Http2ServerRequest } from "node:http2";
import type { DescMethod, Message } from "@bufbuild/protobuf";
import { createConnectRouter, createContextKey, createContextValues, type HandlerContext } from "@connectrpc/connect";
import type { UniversalHandler } from "@connectrpc/connect/protocol";
import { universalRequestFromNodeRequest, universalResponseToNodeResponse } from "@connectrpc/connect-node";
import { NetclodeError } from "#lib/base/errors.js";
import { abortable, Deferred, onAbort } from "#lib/base/waiting.js";
import { MAX_MESSAGE_BYTES } from "#proto/limits.js";
import { toConnectError } from "../status.js";
import type { Meter, Metered } from "./buffer-meter.js";
import type { HttpRequest, HttpResponse } from "./http-handler.js";
import { resetUnlessClosedSoon } from "./http2-channel.js";
import { IterableChannel } from "./iterable-channel.js";
import { RequestBody } from "./request-body.js";

type Input = Message | AsyncIterable<Message>;

const CALL = createContextKey<LibraryCall | undefined>(undefined);

/** The library's handler of `method`, for `LibraryCall.respond`. */
export function libraryHandler(method: DescMethod): UniversalHandler {
  const router = createConnectRouter({ acceptCompression: [], readMaxBytes: MAX_MESSAGE_BYTES });
  const add = router.rpc as (method: DescMethod, implementation: unknown) => void;
  add(method, (input: Input, context: HandlerContext) => context.values.get(CALL)?.implement(input, context.signal));
  return router.handlers[0] as UniversalHandler;
}

export class LibraryCall {
  private readonly controller = new AbortController();
  /** Aborts when the call is over. */
  readonly signal: AbortSignal = this.controller.signal;
  private readonly body: RequestBody;
  private readonly admitted = new Deferred();
  private readonly input = new Deferred<Message | IterableChannel>();
  private readonly result = new Deferred<unknown>();
  private channel: IterableChannel | undefined;
  private stopWatchingRequest = (): void => {};
  /** False until the library has read a unary call's request. */
  hasStarted = false;

  constructor(
    private readonly method: DescMethod,
    private readonly request: HttpRequest,
    private readonly response: HttpResponse,
    private readonly meter: Meter | undefined,
  ) {
    this.body = new RequestBody(request, method);
    meter?.add(this.body);
  }

  /** Lets the body be read. Resolves to a unary method's request, or to a streaming method's channel. */
  read(): Promise<Message | IterableChannel> {
    this.admitted.resolve();
    return abortable(this.input.promise, this.signal);
  }

  /** Ends the call with success. `response` is used only by a unary method. */
  succeed(response: unknown): void {
    this.result.resolve(response);
    this.channel?.end();
    this.body.discard();
  }

  fail(thrown: unknown): void {
    const error = NetclodeError.from(thrown);
    this.result.reject(toConnectError(error));
    this.channel?.end(error);
    this.controller.abort(error);
    this.body.discard();
    if (!(this.request instanceof Http2ServerRequest) || this.request.stream.destroyed) return;
    resetUnlessClosedSoon(this.request.stream, error);
  }

  /** Runs the library's side of the call, and resolves when the response has been handed over. */
  async respond(handler: UniversalHandler): Promise<void> {
    const { request, response } = this;
    // A unary response is in memory twice: as a message, and as encoded bytes.
    const copies = this.method.methodKind === "unary" ? 2 : 1;
    const output: Metered = {
      get heldBytes() {
        return copies * response.writableLength;
      },
    };
    this.meter?.add(output);
    try {
      const universal = universalRequestFromNodeRequest(request, response, undefined, createContextValues());
      universal.contextValues?.set(CALL, this);
      this.stopWatchingRequest = onAbort(universal.signal, (error) => this.controller.abort(error));
      const answer = await handler({ ...universal, body: this.messages() });
      output.onTraffic?.();
      // This is not awaited: it never resolves, since it waits for an event that responses do not emit.
      universalResponseToNodeResponse(answer, response).catch(() => {});
    } catch {
      // The request has no host, or its client has gone.
      response.destroy();
    }
    // The library may have answered by itself, as it does to an unknown content type.
    if (!this.hasStarted) this.controller.abort(new NetclodeError("invalid", "The request cannot be read."));
  }

  /** What the library calls as the method's implementation. */
  implement(input: Input, signal: AbortSignal): unknown {
    this.hasStarted = true;
    this.stopWatchingRequest();
    if (this.method.methodKind === "unary") {
      onAbort(signal, (error) => this.controller.abort(error));
      this.input.resolve(input as Message);
      return this.result.promise;
    }
    const channel = new IterableChannel(this.method, Symbol.asyncIterator in input ? input : [input], signal);
    this.channel = channel;
    onAbort(channel.signal, (error) => this.controller.abort(error));
    this.meter?.add(channel);
    this.input.resolve(channel);
    return this.method.methodKind === "client_streaming" ? onlyResponse(channel) : channel.responses();
  }

  private async *messages(): AsyncGenerator<Uint8Array, void> {
    try {
      await abortable(this.admitted.promise, this.signal);
      yield* this.body.messages(this.signal);
    } catch (thrown) {
      const error = NetclodeError.from(thrown, "unavailable");
      this.controller.abort(error);
      throw toConnectError(error);
    }
  }
}

async function onlyResponse(channel: IterableChannel): Promise<Message | undefined> {
  let response: Message | undefined;
  for await (const message of channel.responses()) response = message;
  return response;
}
