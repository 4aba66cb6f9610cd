// Decides what answers each HTTP request.
import type { ServerResponse } from "node:http";
import type { HttpHandler, HttpResponse, Router } from "../../../proto/node/router.js";
import { HTTP_VERSION_HEADER } from "../../../proto/wire/unary.js";
import type { Call } from "./calls.js";
import type { OriginPolicy } from "./origin-policy.js";
import type { WebAssets } from "./web-assets.js";

export interface HttpRoutesOptions {
  router: Router<Call>;
  origins: OriginPolicy;
  web: WebAssets;
  isReady(): boolean;
}

export function httpRoutes({ router, origins, web, isReady }: HttpRoutesOptions): HttpHandler {
  const rpc = router.httpHandler((request, response) => {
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
