// Serves RPCs. Each handler is written once, whichever protocol or bridge the call comes through.
import type { IncomingMessage, ServerResponse } from "node:http";
import { Http2ServerRequest, type Http2ServerResponse } from "node:http2";
import type {
  DescMessage,
  DescMethod,
  DescMethodUnary,
  Message,
  MessageInitShape,
  MessageShape,
} from "@bufbuild/protobuf";
import type { ConnectRouter, HandlerContext } from "@connectrpc/connect";
import { type ConnectNodeAdapterOptions, connectNodeAdapter } from "@connectrpc/connect-node";
import { NetclodeError } from "../errors.js";
import { MAX_MESSAGE_BYTES } from "../limits.js";
import type { Link } from "../wire/link.js";
import { toConnectError } from "../wire/status.js";
import { methodPath, type ServerStream, Stream } from "../wire/stream.js";
import { Http2Link, STREAM_HEADERS } from "./http2-link.js";
import { IterableLink } from "./iterable-link.js";

export type HttpRequest = IncomingMessage | Http2ServerRequest;
export type HttpResponse = ServerResponse | Http2ServerResponse;
export type HttpHandler = (request: HttpRequest, response: HttpResponse) => void;

export interface IncomingCall {
  method: DescMethod;
  /** The bearer token, or "" when there is none. */
  token: string;
  /** Aborts when the call is over. */
  signal: AbortSignal;
}

/** Wraps every call: it decides whether `run` happens, and with what context. Its error is the call's. */
export type Guard<Context> = <Result>(
  call: IncomingCall,
  run: (context: Context) => Promise<Result>,
) => Promise<Result>;

type UnaryHandler<Context> = (request: Message, context: Context) => Promise<unknown>;
type LinkHandler<Context> = (link: Link, context: Context) => Promise<void>;

export class Router<Context> {
  private readonly unaries = new Map<DescMethod, UnaryHandler<Context>>();
  private readonly streams = new Map<string, { method: DescMethod; handler: LinkHandler<Context> }>();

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
      handler: (link, context) => handler(new Stream(link, method.input, method.output), context),
    });
  }

  hasStream(path: string): boolean {
    return this.streams.has(path);
  }

  /** Runs the streaming method at `path` on `link`, and ends the link with its status, which it also returns. */
  async serveLink(path: string, link: Link, token: string): Promise<NetclodeError | undefined> {
    try {
      const route = this.streams.get(path);
      if (!route) throw new NetclodeError("unsupported", `There is no streaming method ${path}.`);
      await this.guard({ method: route.method, token, signal: link.signal }, (context) => route.handler(link, context));
      link.end();
      return undefined;
    } catch (thrown) {
      const error = NetclodeError.from(thrown);
      link.end(error);
      return error;
    }
  }

  /** Serves the routes added so far over Connect, gRPC and gRPC-Web. Other paths go to `fallback`. */
  httpHandler(fallback?: HttpHandler): HttpHandler {
    const library = connectNodeAdapter({
      routes: (router) => this.register(router),
      acceptCompression: [],
      readMaxBytes: MAX_MESSAGE_BYTES,
      fallback: fallback as ConnectNodeAdapterOptions["fallback"],
    });
    return (request, response) => {
      const { headers, method, url = "" } = request;
      // A deadline is left to the library, which enforces it.
      const isPlainStream =
        method === "POST" &&
        headers["content-type"] === STREAM_HEADERS["content-type"] &&
        !headers["connect-timeout-ms"];
      if (isPlainStream && request instanceof Http2ServerRequest && this.streams.has(url)) {
        void this.serveLink(url, Http2Link.server(request.stream), bearerToken(headers.authorization));
      } else {
        library(request, response);
      }
    };
  }

  private register(router: ConnectRouter): void {
    const tokenOf = (context: HandlerContext): string => bearerToken(context.requestHeader.get("authorization"));
    const add = router.rpc.bind(router) as (method: DescMethod, implementation: unknown) => void;
    for (const [method, handler] of this.unaries) {
      add(method, (request: Message, context: HandlerContext) =>
        this.guard({ method, token: tokenOf(context), signal: context.signal }, (own) => handler(request, own)).catch(
          (error: unknown) => Promise.reject(toConnectError(error)),
        ),
      );
    }
    for (const [path, { method }] of this.streams) {
      add(method, (input: Message | AsyncIterable<Message>, context: HandlerContext) => {
        const link = new IterableLink(method, Symbol.asyncIterator in input ? input : [input], context.signal);
        void this.serveLink(path, link, tokenOf(context));
        return method.methodKind === "client_streaming" ? onlyResponse(link) : link.responses();
      });
    }
  }
}

async function onlyResponse(link: IterableLink): Promise<Message | undefined> {
  let response: Message | undefined;
  for await (const message of link.responses()) response = message;
  return response;
}

function bearerToken(header: string | null | undefined): string {
  return /^bearer\s+(\S+)\s*$/i.exec(header ?? "")?.[1] ?? "";
}
