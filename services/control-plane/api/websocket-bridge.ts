// Carries any streaming RPC over a WebSocket into the same handlers. proto/wire/websocket-link.ts has the format.
import type { Duplex } from "node:stream";
import * as v from "valibot";
import { type RawData, type WebSocket, WebSocketServer } from "ws";
import { KIB, MAX_MESSAGE_BYTES } from "../../../proto/limits.js";
import type { Router } from "../../../proto/node/router.js";
import { keepWebSocketAlive } from "../../../proto/node/websocket-liveness.js";
import { ENVELOPE_HEADER_BYTES } from "../../../proto/wire/envelope.js";
import { WebSocketLink } from "../../../proto/wire/websocket-link.js";
import type { Call } from "./calls.js";
import type { UpgradeHandler } from "./listeners.js";
import type { OriginPolicy } from "./origin-policy.js";

const TOKEN_TIMEOUT_MS = 10_000;
const MAX_TOKEN_FRAME_BYTES = KIB;
/** How long a refused client gets to read why. */
const LINGER_MS = 5_000;
/** As for HTTP/2: a terminal has its own, shorter limit. */
const SILENT_CLIENT_MS = 60_000;

const TokenFrame = v.pipe(v.string(), v.parseJson(), v.object({ token: v.string() }));

export function webSocketBridge(router: Router<Call>, origins: OriginPolicy): UpgradeHandler {
  const server = new WebSocketServer({
    noServer: true,
    clientTracking: false,
    maxPayload: MAX_MESSAGE_BYTES + ENVELOPE_HEADER_BYTES,
  });
  return (request, socket, head) => {
    const path = request.url ?? "";
    const refusal = origins.refusal(request.headers);
    if (refusal) refuse(socket, "403 Forbidden", refusal);
    else if (!router.hasStream(path)) refuse(socket, "404 Not Found", "There is no such streaming method.");
    else server.handleUpgrade(request, socket, head, (webSocket) => bridge(webSocket, path, router));
  };
}

function bridge(socket: WebSocket, path: string, router: Router<Call>): void {
  let deadline = setTimeout(() => socket.terminate(), TOKEN_TIMEOUT_MS);
  socket.on("error", () => socket.terminate()).once("close", () => clearTimeout(deadline));
  socket.once("message", async (data, isBinary) => {
    clearTimeout(deadline);
    keepWebSocketAlive(socket, SILENT_CLIENT_MS);
    const error = await router.serveLink(path, new WebSocketLink(socket, "server"), isBinary ? "" : tokenIn(data));
    if (error && socket.readyState !== socket.CLOSED) deadline = setTimeout(() => socket.terminate(), LINGER_MS);
  });
}

function tokenIn(frame: RawData): string {
  if (!Buffer.isBuffer(frame) || frame.length > MAX_TOKEN_FRAME_BYTES) return "";
  const result = v.safeParse(TokenFrame, frame.toString());
  return result.success ? result.output.token.trim() : "";
}

function refuse(socket: Duplex, status: string, text: string): void {
  const headers = `connection: close\r\ncontent-type: text/plain\r\ncontent-length: ${Buffer.byteLength(text)}`;
  socket
    .on("error", () => socket.destroy())
    .end(`HTTP/1.1 ${status}\r\n${headers}\r\n\r\n${text}`, () => socket.destroy());
}
