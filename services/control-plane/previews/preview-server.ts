// Takes the requests for previews, from their arrival to their end, and sends each to whatever answers it.
import { type IncomingMessage, ServerResponse } from "node:http";
import { Http2ServerRequest } from "node:http2";
import type { Socket } from "node:net";
import type { Duplex } from "node:stream";
import { hasReason, NetclodeError } from "#lib/base/errors.js";
import type { Logger } from "#lib/host/logger.js";
import type { Metered } from "#lib/rpc/node/buffer-meter.js";
import { originOf } from "#lib/rpc/node/call-origin.js";
import type { HttpRequest, HttpResponse } from "#lib/rpc/node/http-handler.js";
import { TCP_KEEPALIVE_MS } from "#lib/rpc/node/http2-settings.js";
import type { AuditTrail } from "../audit/audit-trail.js";
import { aboutSession } from "../audit/call-audit.js";
import type { BufferBudget } from "../buffers/buffer-budget.js";
import { countAgainstBudget } from "../buffers/request-use.js";
import { type Admission, spentLink } from "./admission.js";
import { Lifetime } from "./lifetime.js";
import { sendNotice, sendState, sendToApp } from "./notice-page.js";
import { noticeAboutError } from "./notices.js";
import { hasBody } from "./pass-on.js";
import { findObstacle, serveVisit, type VisitParts } from "./serve-visit.js";
import { OWN_PATH, type Place, SIGN_IN_PATH, STATE_PATH, type Visit } from "./visit.js";

export interface PreviewServerParts extends VisitParts {
  admission: Admission;
  trail: AuditTrail;
  budget: BufferBudget;
  log: Logger;
}

type End = (error: NetclodeError) => void;

export class PreviewServer {
  private readonly open = new Set<End>();
  /** One error serves every request that simply ends, since making one takes a stack trace. */
  private readonly over = new NetclodeError("canceled", "The request is over.");

  constructor(private readonly parts: PreviewServerParts) {}

  serve(place: Place, request: HttpRequest, response: HttpResponse, isWebSocket = false): void {
    const lifetime = new Lifetime();
    const { sessionId, port, isSecure, hasOwnPort } = place;
    const visit: Visit = { sessionId, port, isSecure, hasOwnPort, request, response, isWebSocket, lifetime };
    const end: End = (error) => {
      lifetime.end(error);
      if (response.headersSent) response.destroy(error);
    };
    const finish = (): void => {
      this.open.delete(end);
      lifetime.end(this.over);
    };
    this.open.add(end);
    // A phone that leaves the network closes nothing, and its silent streams would count against the limit for days.
    if (!(request instanceof Http2ServerRequest)) request.socket.setKeepAlive(true, TCP_KEEPALIVE_MS);
    const bufferUse = countAgainstBudget(this.parts.budget, request, response, finish);
    const countFor = (user: string): void => {
      this.parts.budget.assign(bufferUse, { user, isTransfer: true, end });
      if (request instanceof Http2ServerRequest && hasBody(request)) bufferUse.add(meterOfBody(request));
    };
    this.answer(visit, end, countFor).catch((error: unknown) => this.fail(visit, error));
  }

  /** Node gives such a request only its socket, so it gets a response here, for any answer but the upgrade. */
  serveUpgrade(place: Place, request: IncomingMessage, socket: Duplex, head: Buffer): void {
    const response = new ServerResponse(request);
    response.shouldKeepAlive = false;
    try {
      response.assignSocket(socket as Socket);
    } catch {
      // The client has not waited for the answer to its previous request, which still has the socket.
      socket.destroy();
      return;
    }
    response.once("finish", () => socket.end(() => socket.destroy()));
    socket.on("drain", () => response.emit("drain")).on("error", () => socket.destroy());
    socket.unshift(head);
    const isWebSocket = request.headers.upgrade?.toLowerCase() === "websocket";
    // Any other upgrade, such as to HTTP/2, is ignored, and the request is answered as it is. Node has not read its body.
    if (hasBody(request)) response.writeHead(400).end("netclode: A request with a body cannot ask for an upgrade.\n");
    else this.serve(place, request, response, isWebSocket);
  }

  /** Ends every request, so that browsers try again at another replica. */
  close(): void {
    for (const end of this.open) end(new NetclodeError("unavailable", "The control plane is stopping."));
    this.parts.connections.close();
  }

  private async answer(visit: Visit, end: End, countFor: (user: string) => void): Promise<void> {
    const { url = "" } = visit.request;
    if (!url.startsWith("/")) throw new NetclodeError("invalid", "A request must name a path.");
    if (url.startsWith(`${SIGN_IN_PATH}?`)) return this.signIn(visit, end);
    if (url === STATE_PATH) return this.tellState(visit, end);
    if (url.startsWith(OWN_PATH)) throw new NetclodeError("invalid", `The paths under ${OWN_PATH} are netclode's.`);
    const visitor = await this.parts.admission.admit(visit, end);
    countFor(visitor.session.owner);
    await serveVisit(visit, visitor, this.parts);
  }

  private async signIn(visit: Visit, end: End): Promise<void> {
    const { admission } = this.parts;
    const { method, url = "" } = visit.request;
    const query = new URLSearchParams(url.slice(SIGN_IN_PATH.length));
    const cookie = method === "GET" ? await admission.redeem(visit, query.get("ticket") ?? "") : undefined;
    // A browser that has used the link before may follow it again.
    if (!cookie) {
      await admission.admit(visit, end).catch(() => {
        throw spentLink();
      });
    }
    sendToApp(visit, cookie, query.get("path") ?? "");
  }

  private async tellState(visit: Visit, end: End): Promise<void> {
    const obstacle = await this.parts.admission.admit(visit, end).then(
      (visitor) => findObstacle(visit, visitor, this.parts),
      (error: unknown) => noticeAboutError(NetclodeError.from(error), visit.port),
    );
    sendState(visit, obstacle);
  }

  private fail(visit: Visit, failure: unknown): void {
    const { response, lifetime, sessionId, port } = visit;
    if (lifetime.reason === this.over) return;
    const error = NetclodeError.from(lifetime.reason ?? failure);
    if (error.reason === "internal") this.parts.log.warn({ session: sessionId, port, err: failure }, "preview failed");
    if (response.headersSent) {
      response.destroy(error);
      return;
    }
    if (hasReason(error, "unauthenticated", "forbidden")) this.auditRefusal(visit, error);
    // These may be the app's, which Node has refused.
    for (const name of response.getHeaderNames()) response.removeHeader(name);
    sendNotice(visit, noticeAboutError(error, port));
  }

  /** One page makes many requests, so equal refusals share a line. */
  private auditRefusal({ sessionId, port, request }: Visit, { reason }: NetclodeError): void {
    const { trail, sessions } = this.parts;
    const about = { action: "preview", ...aboutSession(sessions.get(sessionId)), target: `port ${port}` };
    trail.recordRepeated({ ...about, outcome: "refused", reason, ...originOf(request) });
  }
}

/** HTTP/2 lets a browser send megabytes that nothing has read yet. Over HTTP/1.1 they wait in the kernel. */
function meterOfBody(request: Http2ServerRequest): Metered {
  return {
    // No event tells of arriving bytes. Counting an extra one until the end makes the meter keep checking.
    get heldBytes() {
      return request.readableLength + request.stream.readableLength + (request.complete ? 0 : 1);
    },
    connection: request.stream.session,
  };
}
