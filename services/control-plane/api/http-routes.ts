// Decides what answers each HTTP request.
import type { ServerResponse } from "node:http";
import type { HttpHandler, HttpResponse, Router } from "../../../proto/node/router.js";
import { HTTP_VERSION_HEADER } from "../../../proto/wire/unary.js";
import type { Call } from "./calls.js";
import type { OriginPolicy } from "./origin-policy.js";

export interface HttpRoutesOptions {
  router: Router<Call>;
  origins: OriginPolicy;
  isReady(): boolean;
}

export function httpRoutes({ router, origins, isReady }: HttpRoutesOptions): HttpHandler {
  const rpc = router.httpHandler((request, response) => {
    if (request.url === "/healthz") sendText(response, 200, "ok");
    else if (request.url === "/readyz") sendText(response, isReady() ? 200 : 503, isReady() ? "ok" : "stopping");
    else sendText(response, 404, "Not found.");
  });
  return (request, response) => {
    const refusal = origins.refusal(request.headers);
    if (refusal) return sendText(response, 403, refusal);
    response.setHeader(HTTP_VERSION_HEADER, request.httpVersion);
    rpc(request, response);
  };
}

export function sendText(response: HttpResponse, status: number, text: string): void {
  (response as ServerResponse)
    .writeHead(status, { "content-type": "text/plain; charset=utf-8", "x-content-type-options": "nosniff" })
    .end(`${text}\n`);
}
