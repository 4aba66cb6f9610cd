// The wire for Node: HTTP/2 where it reaches the control plane, and HTTP/1.1 with WebSockets where it does not.
import type { DescMessage, DescMethod, DescMethodUnary, MessageInitShape, MessageShape } from "@bufbuild/protobuf";
import type { Transport } from "@connectrpc/connect";
import { hasReason, NetclodeError } from "../../../../lib/base/errors.js";
import { abortable, onAbort } from "../../../../lib/base/waiting.js";
import type { Link } from "../../../../lib/rpc/channel.js";
import { Http2Connection } from "../../../../lib/rpc/node/http2-connection.js";
import { isAnswer } from "../../../../lib/rpc/status.js";
import { callUnary } from "../../../../lib/rpc/unary.js";
import { DEAD_LINK_MS, MIB } from "../../../../proto/limits.js";
import { TokenService } from "../../../../proto/netclode/v1/token_pb.js";
import { ASK_OPERATOR_TO_UPGRADE, type Wire } from "../../transport/transport.js";
import type { Endpoint, Location } from "../endpoints/endpoint.js";

/** Room for a list of some 100,000 sessions. */
const MAX_RESPONSE_BYTES = 32 * MIB;

/** What has been learnt about the way to the control plane. It is dropped when a connection fails. */
interface Route {
  location: Location;
  interactive: Http2Connection;
  bulk: Http2Connection;
  /** Set once the first hop has turned out not to speak HTTP/2. */
  http1?: Transport;
  /** Whether every hop speaks HTTP/2. Unknown until a call has been answered. */
  hasBidiStreams?: boolean;
}

export class NodeWire implements Wire {
  private route: Promise<Route> | undefined;
  private readonly links = new Set<Link>();
  private isClosed = false;

  constructor(private readonly endpoint: Endpoint) {}

  get label(): string {
    return this.endpoint.label;
  }

  get upgradeAdvice(): string {
    return this.endpoint.upgradeAdvice ?? ASK_OPERATOR_TO_UPGRADE;
  }

  call<In extends DescMessage, Out extends DescMessage>(
    method: DescMethodUnary<In, Out>,
    request: MessageInitShape<In>,
    signal: AbortSignal | undefined,
  ): Promise<MessageShape<Out>> {
    return this.onRoute(signal, (route) => callOn(route, method, request, signal));
  }

  open(method: DescMethod, isBulk: boolean, signal: AbortSignal | undefined): Promise<Link> {
    return this.onRoute(signal, async (route, drop) => {
      if (route.hasBidiStreams === undefined) await callOn(route, TokenService.method.getCaller, {}, signal);
      const link = route.hasBidiStreams
        ? route[isBulk ? "bulk" : "interactive"].openLink(method, route.location.token)
        : await (await import("./http1-fallback.js")).openWebSocket(route.location, method, signal);
      this.links.add(link);
      onAbort(link.signal, (error) => {
        this.links.delete(link);
        if (isBrokenRoute(error)) drop();
      });
      return link;
    });
  }

  close(): void {
    this.isClosed = true;
    for (const link of this.links) link.abort(closedError());
    this.route?.then(
      ({ interactive, bulk }) => [interactive.close(), bulk.close()],
      () => {},
    );
    this.endpoint.close();
  }

  private async onRoute<Result>(
    signal: AbortSignal | undefined,
    use: (route: Route, drop: () => void) => Promise<Result>,
  ): Promise<Result> {
    if (this.isClosed) throw closedError();
    this.route ??= this.endpoint.locate().then(routeTo);
    const finding = this.route;
    const drop = (): void => {
      if (this.route === finding) this.route = undefined;
      finding.then(
        ({ interactive, bulk }) => [interactive.retire(), bulk.retire()],
        () => {},
      );
    };
    finding.catch(drop);
    const route = await abortable(finding, signal).catch((error: unknown) =>
      Promise.reject(NetclodeError.from(error, "failed")),
    );
    try {
      return await use(route, drop);
    } catch (error) {
      if (this.isClosed) throw closedError();
      if (!isBrokenRoute(error)) throw error;
      drop();
      const { label, advice } = this.endpoint;
      const cause =
        error.reason === "unsupported"
          ? "it is not netclode, or too old for this command"
          : error.message.replace(/\.$/, "");
      throw new NetclodeError(error.reason, `Cannot reach ${label}: ${cause}. ${advice}`, { cause: error });
    }
  }
}

function routeTo(location: Location): Route {
  const { url, socketPath } = location;
  const options = socketPath ? { path: socketPath } : {};
  const connection = (): Http2Connection => new Http2Connection(url, MAX_RESPONSE_BYTES, options);
  return { location, interactive: connection(), bulk: connection(), ...(socketPath && { hasBidiStreams: true }) };
}

async function callOn<In extends DescMessage, Out extends DescMessage>(
  route: Route,
  method: DescMethodUnary<In, Out>,
  request: MessageInitShape<In>,
  signal: AbortSignal | undefined,
): Promise<MessageShape<Out>> {
  const { location, interactive, http1 } = route;
  const startedAt = Date.now();
  const onHttpVersion = (version: string | undefined): void => {
    route.hasBidiStreams = !http1 && version === "2.0";
  };
  const options = { signal, token: location.token, onHttpVersion };
  try {
    return await (http1 ? callUnary(http1, method, request, options) : interactive.call(method, request, options));
  } catch (error) {
    // A peer that never spoke HTTP/2 has not run the call, so it is safe to repeat. A silent one is just down.
    const mayBeHttp1 = !http1 && !location.socketPath && !interactive.hasSpoken;
    if (!mayBeHttp1 || signal?.aborted || Date.now() - startedAt >= DEAD_LINK_MS) throw error;
    route.http1 = (await import("./http1-fallback.js")).http1Transport(location, MAX_RESPONSE_BYTES);
    return callOn(route, method, request, signal);
  }
}

function isBrokenRoute(error: unknown): error is NetclodeError {
  return hasReason(error, "unavailable", "unsupported") && !isAnswer(error);
}

function closedError(): NetclodeError {
  return new NetclodeError("canceled", "The client was closed.");
}
