// Passes one checked request to its host, and the answer back. Nothing is buffered, and no redirect is followed.
import { request as httpRequest, type IncomingMessage, type OutgoingMessage, type ServerResponse } from "node:http";
import type { Socket } from "node:net";
import { hasCode, messageOf, NetclodeError } from "#lib/base/errors.js";
import { delayWriteErrors } from "#lib/host/late-write-errors.js";
import { formatTarget } from "#lib/network/target.js";
import { KIB } from "#proto/limits.js";
import type { Connection } from "../sessions/connection.js";
import type { Route } from "../upstream/upstream.js";
import type { Destination } from "./destination.js";
import { endToEndHeaders, type Header, pairsOf, swapPlaceholders, without } from "./headers.js";

/** For all the headers of a request, or of a response. */
export const MAX_HEADER_BYTES = 64 * KIB;

export interface Checked extends Destination {
  connection: Connection;
  route: Route;
}

/** Resolves when the response is over. If it rejects, nothing of the response has been sent. */
export function forwardRequest(request: IncomingMessage, response: ServerResponse, checked: Checked): Promise<void> {
  const { connection, route, isSecure } = checked;
  const { method } = request;
  const headers = outgoingHeaders(request, checked);
  const isFramed = "content-length" in request.headers || "transfer-encoding" in request.headers;
  // Node would send an empty body in chunks, which some servers refuse.
  if (!isFramed && /^(POST|PUT|PATCH)$/.test(method ?? "")) headers.push(["Content-Length", "0"]);
  const proxy = isSecure ? undefined : connection.upstream.plainProxyFor(route);

  return new Promise((resolve, reject) => {
    const outgoing = httpRequest({
      agent: connection.agentFor(route, isSecure),
      method,
      path: proxy ? `http://${formatTarget(route)}${checked.path}` : checked.path,
      headers: [...headers, ...(proxy?.headers ?? [])].flat(),
      maxHeaderSize: MAX_HEADER_BYTES,
    });
    outgoing.once("socket", fitForRequests);
    outgoing.on("response", (answer) => relayAnswer(answer, response, connection));
    outgoing.on("upgrade", (_answer, socket) => {
      socket.destroy();
      reject(brokenError(route, "it switched to another protocol unasked"));
    });
    outgoing.on("error", (error) => {
      // If the host had closed the kept socket, the client must see what it would without a gateway, and try again.
      const wasStale = outgoing.reusedSocket && hasCode(error, "ECONNRESET", "EPIPE");
      // A host may answer before it has read the whole body, and then hang up. `relayAnswer` sees that answer out.
      if (response.headersSent) request.resume();
      else if (wasStale) connection.end();
      else reject(error instanceof NetclodeError ? error : brokenError(route, error));
    });
    const finish = (): void => {
      connection.signal.removeEventListener("abort", finish);
      // On a socket that still owed the host part of a body, the next request's headers would become that part.
      if (!response.writableFinished || !outgoing.writableEnded) outgoing.destroy();
      request.unpipe(outgoing).resume();
      resolve();
    };
    response.once("close", finish);
    connection.signal.addEventListener("abort", finish);
    if (hasBody(request)) pipeWithTrailers(request, outgoing);
    else outgoing.end();
  });
}

export function hasBody({ headers }: IncomingMessage): boolean {
  return Number(headers["content-length"]) > 0 || "transfer-encoding" in headers;
}

/** Sockets are dialled half-open, for tunnels. Such a one would stay in the pool after its host had closed it. */
function fitForRequests(socket: Socket): void {
  if (!socket.allowHalfOpen) return;
  socket.allowHalfOpen = false;
  socket.once("end", () => socket.destroy());
  delayWriteErrors(socket);
}

function pipeWithTrailers(from: IncomingMessage, to: OutgoingMessage): void {
  from.once("end", () => to.addTrailers(pairsOf(from.rawTrailers))).pipe(to);
}

/** Node refuses to announce trailers unless the body goes in chunks. */
function headersToPass({ rawHeaders, headers }: IncomingMessage, mayChunk = true): Header[] {
  const passed = endToEndHeaders(rawHeaders);
  return mayChunk && "transfer-encoding" in headers ? passed : without(passed, "transfer-encoding", "trailer");
}

export function outgoingHeaders(request: IncomingMessage, { connection, target, isSecure }: Checked): Header[] {
  const { session } = connection;
  const headers = headersToPass(request);
  // The answer to a TRACE is the request itself.
  const swaps = isSecure && request.method !== "TRACE" ? session.swapsFor(target) : [];
  const swapped = swapPlaceholders(headers, swaps);
  if (swapped.count > 0) session.counts.swapped++;
  return swapped.headers;
}

function relayAnswer(answer: IncomingMessage, response: ServerResponse, connection: Connection): void {
  response.sendDate = false;
  if (connection.isLast) response.shouldKeepAlive = false;
  const headers = headersToPass(answer, response.req.httpVersion !== "1.0");
  try {
    response.writeHead(answer.statusCode ?? 502, answer.statusMessage, headers.flat());
  } catch {
    // Node reads some malformed heads that it refuses to write.
    connection.end();
    return;
  }
  // The head goes out now, or together with as much of the body as came with it. It is the socket that is corked,
  // since Node 24 would send the end of a corked response before its chunks.
  const { socket } = response;
  socket?.cork();
  response.flushHeaders();
  setImmediate(() => socket?.uncork());
  pipeWithTrailers(answer, response);
  // The client must not take a part of the body for all of it.
  const cutShort = (): void => {
    if (answer.complete) return;
    answer.unpipe(response);
    response.req.socket.destroySoon();
  };
  answer.on("error", cutShort);
  // Node takes a reset for the end of a body that has no length, unless it is caught first.
  const { socket: hostSocket } = answer;
  hostSocket.prependListener("error", cutShort);
  answer.once("end", () => hostSocket.off("error", cutShort));
}

export function brokenError(route: Route, error: unknown): NetclodeError {
  return new NetclodeError("unavailable", `${formatTarget(route)} gave no answer: ${messageOf(error)}`);
}
