// The answers that the gateway gives by itself: refusals, and news of a host that cannot be reached.
import type { ServerResponse } from "node:http";
import type { Socket } from "node:net";
import { type ErrorReason, NetclodeError } from "#lib/base/errors.js";
import { formatHead, type Header } from "./headers.js";

const STATUSES: Partial<Record<ErrorReason, number>> = { invalid: 400, forbidden: 403, limit: 429, timeout: 504 };
/** Closing a socket that has unread data resets it, and the client might then lose the answer. */
const LINGER_MS = 1_000;

interface ErrorResponse {
  status: number;
  /** Of a refused CONNECT, most clients show only the status line. So the whole message goes there too. */
  phrase: string;
  headers: Header[];
  body: string;
}

export function respondWithError(response: ServerResponse, error: unknown, more: Header[] = []): void {
  const { status, phrase, headers, body } = describe(error, more);
  response.writeHead(status, phrase, headers.flat()).end(body);
}

/** Answers on a socket that no HTTP server is reading, and closes it. */
export function refuseConnection(socket: Socket, error: unknown, more: Header[] = []): void {
  const { status, phrase, headers, body } = describe(error, [...more, ["connection", "close"]]);
  const timer = setTimeout(() => socket.destroy(), LINGER_MS);
  socket.on("error", () => {}).once("close", () => clearTimeout(timer));
  socket.resume().end(Buffer.concat([formatHead(`HTTP/1.1 ${status} ${phrase}`, headers), Buffer.from(body)]));
}

function describe(thrown: unknown, more: Header[]): ErrorResponse {
  const { reason, message } = NetclodeError.from(thrown);
  const phrase = `netclode: ${message.replace(/[^ -~]+/g, " ")}`;
  const body = `${phrase}\n`;
  const headers: Header[] = [["content-type", "text/plain"], ["content-length", `${body.length}`], ...more];
  return { status: STATUSES[reason] ?? 502, phrase, headers, body };
}
