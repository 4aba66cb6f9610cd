// Decides what answers each HTTP request.
import type { ServerResponse } from "node:http";
import { Http2ServerRequest } from "node:http2";
import { resetStream } from "../../../lib/rpc/node/http2-channel.js";
import type { HttpHandler, HttpRequest, HttpResponse, Router } from "../../../lib/rpc/node/router.js";
import { HTTP_VERSION_HEADER } from "../../../lib/rpc/unary.js";
import type { Call } from "../api/call-guard.js";
import type { BufferBudget, Holding } from "../buffers/buffer-budget.js";
import type { OriginPolicy } from "./origin-policy.js";
import type { WebAssets } from "./web-assets.js";

export interface HttpRoutesOptions {
  router: Router<Call>;
  origins: OriginPolicy;
  web: WebAssets;
  budget: BufferBudget;
  isReady(): boolean;
}

export function httpRoutes({ router, origins, web, budget, isReady }: HttpRoutesOptions): HttpHandler {
  const rpc = router.httpHandler((request, response) => {
    // Only an RPC has a body to read.
    request.resume();
    if (request.url === "/healthz") sendText(response, 200, "ok");
    else if (request.url === "/readyz") sendText(response, isReady() ? 200 : 503, isReady() ? "ok" : "stopping");
    else {
      web.serve(request, response).then(
        (isServed) => isServed || sendText(response, 404, "Not found."),
        () =>
          sendText(response, 500, "The web client's files cannot be read. Reinstall netclode, or run `npm run build`."),
      );
    }
  });
  return (request, response) => {
    const holding = hold(budget, request, response);
    const refusal = origins.refusal(request.headers);
    if (refusal) {
      request.resume();
      return sendText(response, 403, refusal);
    }
    response.setHeader(HTTP_VERSION_HEADER, request.httpVersion);
    rpc(request, response, holding);
  };
}

/** Counts a request against the budget until its response has left, or its client has gone. */
function hold(budget: BufferBudget, request: HttpRequest, response: HttpResponse): Holding {
  if (request instanceof Http2ServerRequest) {
    const holding = budget.open((error) => resetStream(request.stream, error));
    request.stream.once("close", holding.close);
    return holding;
  }
  const { socket } = request;
  const holding = budget.open(() => socket.destroy());
  // A response that waits behind another on its connection is not told when that closes.
  socket.setMaxListeners(0).once("close", holding.close);
  response.once("close", () => {
    socket.off("close", holding.close);
    holding.close();
  });
  return holding;
}

export function sendText(response: HttpResponse, status: number, text: string): void {
  (response as ServerResponse)
    .writeHead(status, { "content-type": "text/plain; charset=utf-8", "x-content-type-options": "nosniff" })
    .end(`${text}\n`);
}
