// Serves RPCs. Each handler is written once, whichever protocol or bridge the call comes through.
import { Http2ServerRequest } from "node:http2";
import type {
  DescMessage,
  DescMethod,
  DescMethodUnary,
  Message,
  MessageInitShape,
  MessageShape,
} from "@bufbuild/protobuf";
import type { UniversalHandler } from "@connectrpc/connect/protocol";
import { NetclodeError } from "#lib/base/errors.js";
import { Channel } from "../channel.js";
import { methodPath, type ServerStream, Stream } from "../stream.js";
import type { Meter } from "./buffer-meter.js";
import { type CallOrigin, originOf } from "./call-origin.js";
import type { HttpHandler, HttpRequest, HttpResponse } from "./http-handler.js";
import { Http2Channel, STREAM_HEADERS } from "./http2-channel.js";
import { LibraryCall, libraryHandler } from "./library-call.js";

/** What is known of a call before any of its messages. */
export interface Arrival {
  /** The bearer token, or "" when there is none. */
  token: string;
  /** Unset for a call that a program makes to itself. */
  origin?: CallOrigin;
  /** Counts what the call holds in memory, on a server that bounds that. */
  meter?: Meter | undefined;
}

export interface IncomingCall extends Arrival {
  method: DescMethod;
  /** Aborts when the call is over. */
  signal: AbortSignal;
  /** Whether a unary call's whole request has come. A client can hold it back for as long as it likes. */
  hasRequest(): boolean;
}

/**
 * Wraps every call, before its request is read: it decides whether `run` happens, and with what context.
 * If the guard throws, the call fails with that error.
 */
export type Guard<Context> = <Result>(
  call: IncomingCall,
  run: (context: Context) => Promise<Result>,
) => Promise<Result>;

type UnaryHandler<Context> = (request: Message, context: Context) => Promise<unknown>;
type ChannelHandler<Context> = (channel: Channel, context: Context) => Promise<void>;

export class Router<Context> {
  private readonly unaries = new Map<DescMethod, UnaryHandler<Context>>();
  private readonly streams = new Map<string, { method: DescMethod; handler: ChannelHandler<Context> }>();

  constructor(private readonly guard: Guard<Context>) {}

  get methods(): DescMethod[] {
    return [...this.unaries.keys(), ...[...this.streams.values()].map(({ method }) => method)];
  }

  unary<In extends DescMessage, Out extends DescMessage>(
    method: DescMethodUnary<In, Out>,
    handler: (request: MessageShape<In>, context: Context) => Promise<MessageInitShape<Out>>,
  ): void {
    this.unaries.set(method, handler as UnaryHandler<Context>);
  }

  /** Serves a method that streams in either direction. The call ends when `handler` returns or throws. */
  stream<Method extends DescMethod>(
    method: Method,
    handler: (stream: ServerStream<Method>, context: Context) => Promise<void>,
  ): void {
    this.streams.set(methodPath(method), {
      method,
      handler: (channel, context) => handler(new Stream(channel, method.input, method.output), context),
    });
  }

  hasStream(path: string): boolean {
    return this.streams.has(path);
  }

  /** Runs the streaming method at `path` on `channel`, and ends the channel with its status, which it also returns. */
  async serveChannel(path: string, channel: Channel, arrival: Arrival): Promise<NetclodeError | undefined> {
    try {
      const route = this.streams.get(path);
      if (!route) throw new NetclodeError("unsupported", `There is no streaming method ${path}.`);
      arrival.meter?.add(channel);
      const call = { ...arrival, method: route.method, signal: channel.signal, hasRequest: () => true };
      await this.guard(call, (context) => route.handler(channel, context));
      channel.end();
      return undefined;
    } catch (thrown) {
      const error = NetclodeError.from(thrown);
      channel.end(error);
      return error;
    }
  }

  /** Serves the routes added so far over Connect, gRPC and gRPC-Web. Other paths go to `fallback`. */
  httpHandler(fallback: HttpHandler = notFound): HttpHandler {
    const handlers = new Map(this.methods.map((method) => [methodPath(method), libraryHandler(method)]));
    return (request, response, meter) => {
      const { headers, method, url = "" } = request;
      const arrival = { token: bearerToken(headers.authorization), origin: originOf(request), meter };
      // Binary Connect streams over HTTP/2 bypass the library, unless they have a deadline, which only it enforces.
      const isBinaryConnectStream =
        method === "POST" &&
        headers["content-type"] === STREAM_HEADERS["content-type"] &&
        !headers["connect-timeout-ms"];
      if (isBinaryConnectStream && request instanceof Http2ServerRequest && this.streams.has(url)) {
        void this.serveChannel(url, Http2Channel.server(request.stream), arrival);
        return;
      }
      const handler = handlers.get(url.split("?", 1)[0] ?? "");
      if (handler) this.serveThroughLibrary(handler, request, response, arrival);
      else fallback(request, response, meter);
    };
  }

  private serveThroughLibrary(
    handler: UniversalHandler,
    request: HttpRequest,
    response: HttpResponse,
    arrival: Arrival,
  ): void {
    const { method } = handler;
    const call = new LibraryCall(method, request, response, arrival.meter);
    const incoming = { ...arrival, method, signal: call.signal, hasRequest: () => call.hasStarted };
    this.guard(incoming, async (context) => this.run(method, await call.read(), context)).then(
      (result) => call.succeed(result),
      (error: unknown) => call.fail(error),
    );
    void call.respond(handler);
  }

  private run(method: DescMethod, input: Message | Channel, context: Context): Promise<unknown> | undefined {
    if (input instanceof Channel) return this.streams.get(methodPath(method))?.handler(input, context);
    return this.unaries.get(method)?.(input, context);
  }
}

function notFound(_request: HttpRequest, response: HttpResponse): void {
  response.statusCode = 404;
  response.end();
}

function bearerToken(header: string | null | undefined): string {
  return /^bearer\s+(\S+)\s*$/i.exec(header ?? "")?.[1] ?? "";
}
