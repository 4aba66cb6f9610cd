// Decides what answers each HTTP request.
import type { ServerResponse } from "node:http";
import type { HttpHandler, HttpRequest, HttpResponse } from "#lib/rpc/node/http-handler.js";
import type { Router } from "#lib/rpc/node/router.js";
import { CARRIER_HEADER, HTTP_VERSION_HEADER } from "#lib/rpc/unary.js";
import type { Call } from "../api/call-guard.js";
import type { BufferBudget } from "../buffers/buffer-budget.js";
import { countAgainstBudget } from "../buffers/request-use.js";
import type { OriginPolicy } from "./origin-policy.js";
import type { WebAssets } from "./web-assets.js";

export interface HttpRoutesOptions {
  router: Router<Call>;
  /** Serves the requests of a single sign-on, which have no token. */
  signOn(otherwise: HttpHandler): HttpHandler;
  origins: OriginPolicy;
  web: WebAssets;
  budget: BufferBudget;
  isReady(): boolean;
}

export function httpRoutes({ router, signOn, origins, web, budget, isReady }: HttpRoutesOptions): HttpHandler {
  const others: HttpHandler = (request, response) => {
    // This request is no RPC, so its body is discarded.
    request.resume();
    if (request.url === "/healthz") answerProbe(response, true);
    else if (request.url === "/readyz") answerProbe(response, isReady());
    else void servePage(web, request, response);
  };
  const rpc = router.httpHandler(signOn(others));
  return (request, response) => {
    const bufferUse = countAgainstBudget(budget, request, response);
    const refusal = origins.refusal(request.headers);
    if (refusal) {
      request.resume();
      sendText(response, 403, refusal);
      return;
    }
    response.setHeader(HTTP_VERSION_HEADER, request.httpVersion);
    response.setHeader(CARRIER_HEADER, "1");
    rpc(request, response, bufferUse);
  };
}

function answerProbe(response: HttpResponse, isWell: boolean): void {
  // Node keeps the date's text for a second, and would wake an idle replica to forget it.
  response.sendDate = false;
  sendText(response, isWell ? 200 : 503, isWell ? "ok" : "stopping");
}

async function servePage(web: WebAssets, request: HttpRequest, response: HttpResponse): Promise<void> {
  let isServed: boolean;
  try {
    isServed = await web.serve(request, response);
  } catch {
    sendText(response, 500, "The web client's files cannot be read. Reinstall netclode, or run `npm run build`.");
    return;
  }
  if (!isServed) sendText(response, 404, "Not found.");
}

export function sendText(response: HttpResponse, status: number, text: string): void {
  (response as ServerResponse)
    .writeHead(status, { "content-type": "text/plain; charset=utf-8", "x-content-type-options": "nosniff" })
    .end(`${text}\n`);
}
