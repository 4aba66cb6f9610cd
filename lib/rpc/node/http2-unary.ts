// A unary Connect call, in its binary encoding, straight on an HTTP/2 stream.
//
// The library's transport would do, but it needs `Headers`, and loading that takes a third of the CLI's start.
import type { ClientHttp2Stream, IncomingHttpHeaders } from "node:http2";
import { ConnectError } from "@connectrpc/connect";
import { codeFromHttpStatus, contentTypeUnaryProto, errorFromJsonBytes } from "@connectrpc/connect/protocol-connect";
import { messageOf, NetclodeError } from "#lib/base/errors.js";
import { Deferred, onAbort } from "#lib/base/waiting.js";
import { fromConnectError } from "../status.js";
import type { Meter, Metered } from "./buffer-meter.js";
import { outsideParser } from "./outside-parser.js";
import type { Outlet } from "./write-pacer.js";

export const UNARY_HEADERS = { "content-type": contentTypeUnaryProto, "connect-protocol-version": "1" };

export interface UnaryResponse {
  headers: IncomingHttpHeaders;
  body: Buffer;
}

/** Sends `request`, and resolves to a successful response. Every failure is a NetclodeError. */
export async function sendUnary(
  stream: ClientHttp2Stream,
  outlet: Outlet,
  request: Uint8Array,
  maxBytes: number,
  signal: AbortSignal | undefined,
  meter: Meter | undefined,
): Promise<UnaryResponse> {
  const ended = new Deferred();
  let hasFailed = false;
  const fail = (error: NetclodeError): void => {
    hasFailed = true;
    ended.reject(error);
    outsideParser(() => stream.destroy(error));
  };
  const chunks: Buffer[] = [];
  let bytes = 0;
  let headers: IncomingHttpHeaders | undefined;
  const held: Metered = {
    get heldBytes() {
      return hasFailed || stream.destroyed ? 0 : bytes + outlet.writableLength;
    },
  };
  meter?.add(held);
  stream.once("response", (received) => {
    headers = received;
  });
  stream.on("data", (chunk: Buffer) => {
    bytes += chunk.length;
    held.onTraffic?.();
    if (bytes > maxBytes) fail(new NetclodeError("limit", `A response is over the limit of ${maxBytes} bytes.`));
    else chunks.push(chunk);
  });
  stream.on("error", (error: Error) => fail(connectionLost(error)));
  stream.once("close", () => ended.reject(connectionLost()));
  stream.once("end", () => {
    // Node also ends the readable side of a stream whose connection has gone, and half a message can look whole.
    if (headers && !stream.destroyed && !stream.rstCode) ended.resolve();
  });
  outlet.write(request);
  outlet.end();
  const stopListening = onAbort(signal, fail);
  await ended.promise.finally(stopListening);

  const response = { headers: headers ?? {}, body: Buffer.concat(chunks.splice(0)) };
  const status = Number(response.headers[":status"]);
  if (status === 200 && response.headers["content-type"] === contentTypeUnaryProto) return response;
  throw fromConnectError(errorIn(response.body, httpError(status)));
}

function errorIn(body: Uint8Array, otherwise: ConnectError): ConnectError {
  try {
    return errorFromJsonBytes(body, undefined, otherwise);
  } catch {
    return otherwise;
  }
}

/** For a response that is not Connect's, such as a proxy's. */
export function httpError(status: number): ConnectError {
  return new ConnectError(`HTTP ${status}`, codeFromHttpStatus(status === 200 ? 404 : status));
}

export function connectionLost(error?: Error): NetclodeError {
  const cause = error?.cause ?? error;
  return new NetclodeError("unavailable", cause ? messageOf(cause) : "The connection was lost.");
}
