// Carries any streaming RPC over a WebSocket into the same handlers. lib/rpc/websocket-channel.ts has the format.
import type { Duplex } from "node:stream";
import * as v from "valibot";
import { type RawData, type WebSocket, WebSocketServer } from "ws";
import type { NetclodeError } from "#lib/base/errors.js";
import { ENVELOPE_HEADER_BYTES } from "#lib/rpc/envelope.js";
import type { Metered } from "#lib/rpc/node/buffer-meter.js";
import { originOf } from "#lib/rpc/node/call-origin.js";
import type { Router } from "#lib/rpc/node/router.js";
import { keepWebSocketAlive } from "#lib/rpc/node/websocket-liveness.js";
import { WebSocketChannel } from "#lib/rpc/websocket-channel.js";
import { KIB, MAX_MESSAGE_BYTES } from "#proto/limits.js";
import type { Call } from "../api/call-guard.js";
import type { BufferBudget, BufferUse } from "../buffers/buffer-budget.js";
import type { UpgradeHandler } from "./listeners.js";
import type { OriginPolicy } from "./origin-policy.js";

const TOKEN_TIMEOUT_MS = 10_000;
const MAX_TOKEN_FRAME_BYTES = KIB;
/** Room for the token's frame, or for a refused client's goodbye. Nothing is read beyond it. */
const MAX_BYTES_WITHOUT_TOKEN = 2 * KIB;
/** The header of a client's ping or pong: two bytes, and a mask of four. */
const CONTROL_HEADER_BYTES = 6;
/** How long a refused client gets to read why. */
const LINGER_MS = 5_000;
/** The same as for HTTP/2 in listeners.ts. A terminal has its own, shorter limit. */
const SILENT_CLIENT_MS = 60_000;

const TokenFrame = v.pipe(v.string(), v.parseJson(), v.object({ token: v.string() }));

export function webSocketBridge(router: Router<Call>, origins: OriginPolicy, budget: BufferBudget): UpgradeHandler {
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
    else {
      server.handleUpgrade(request, socket, head, (webSocket) => {
        const bufferUse = budget.open(() => webSocket.terminate());
        webSocket.once("close", bufferUse.close);
        const origin = originOf(request);
        bridge(webSocket, socket, bufferUse, (channel, token) =>
          router.serveChannel(path, channel, { token, origin, meter: bufferUse }),
        );
      });
    }
  };
}

function bridge(
  socket: WebSocket,
  raw: Duplex,
  bufferUse: BufferUse,
  serve: (channel: WebSocketChannel, token: string) => Promise<NetclodeError | undefined>,
): void {
  let deadline = setTimeout(() => socket.terminate(), TOKEN_TIMEOUT_MS);
  socket.on("error", () => socket.terminate()).once("close", () => clearTimeout(deadline));
  bufferUse.add(new PartialFrame(socket, raw));

  let stage: "before-token" | "serving" | "refused" = "before-token";
  const start = async (token: string): Promise<void> => {
    if (stage !== "before-token") return;
    stage = "serving";
    clearTimeout(deadline);
    keepWebSocketAlive(socket, SILENT_CLIENT_MS);
    const error = await serve(new WebSocketChannel(socket, "server"), token);
    if (error?.reason === "unauthenticated") stage = "refused";
    if (error && socket.readyState !== socket.CLOSED) deadline = setTimeout(() => socket.terminate(), LINGER_MS);
  };
  socket.once("message", (data, isBinary) => void start(isBinary ? "" : tokenIn(data)));

  // The library collects a whole frame before it hands any of it over, so a stranger could make it hold a large one.
  // This counts the raw bytes instead. It runs after the library's own listener, so a token in this chunk has counted.
  let bytesWithoutToken = 0;
  raw.on("data", (chunk: Buffer) => {
    if (stage === "serving") return;
    bytesWithoutToken += chunk.length;
    if (bytesWithoutToken <= MAX_BYTES_WITHOUT_TOKEN) return;
    socket.pause();
    void start("");
  });
}

/** What the library holds of a frame that has partly arrived. It does not tell, so this counts the socket's bytes. */
class PartialFrame implements Metered {
  heldBytes = 0;
  onTraffic: (() => void) | undefined;

  constructor(socket: WebSocket, raw: Duplex) {
    raw.prependListener("data", (chunk: Buffer) => {
      this.heldBytes += chunk.length;
      this.onTraffic?.();
    });
    socket.on("message", () => {
      this.heldBytes = 0;
    });
    // These may come between the fragments of a message.
    const onControlFrame = (data: Buffer): void => {
      this.heldBytes = Math.max(0, this.heldBytes - data.length - CONTROL_HEADER_BYTES);
    };
    socket.on("ping", onControlFrame).on("pong", onControlFrame);
  }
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
