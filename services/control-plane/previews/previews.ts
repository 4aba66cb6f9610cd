// Puts previews together, and tells their requests from those for the API and the page.
import type { TLSSocket } from "node:tls";
import type { Logger } from "#lib/host/logger.js";
import type { HttpHandler, HttpRequest } from "#lib/rpc/node/http-handler.js";
import type { Agents } from "../agents/agents.js";
import type { AuditTrail } from "../audit/audit-trail.js";
import type { Tokens } from "../auth/tokens.js";
import type { Backend } from "../backends/backend.js";
import type { BufferBudget } from "../buffers/buffer-budget.js";
import { Listeners, type TlsFiles, type UpgradeHandler } from "../http/listeners.js";
import type { Sessions } from "../sessions/sessions.js";
import type { Settings } from "../settings.js";
import { hasLocalhostNames, type OwnPortSource, previewOrigin } from "./addresses.js";
import { Admission } from "./admission.js";
import { AppConnections } from "./app-connections.js";
import { LOCALHOST, type PreviewTarget, targetUnder } from "./domain.js";
import { OwnPorts } from "./own-ports.js";
import { Passes } from "./passes.js";
import { openPreviewRecords, type PreviewRecords } from "./preview-record.js";
import { PreviewServer } from "./preview-server.js";
import { PublicPorts } from "./public-ports.js";
import { UsedTickets } from "./used-tickets.js";
import { hostOf, type Place } from "./visit.js";

export interface PreviewParts {
  backend: Backend;
  sessions: Sessions;
  agents: Agents;
  tokens: Tokens;
  trail: AuditTrail;
  budget: BufferBudget;
  settings: Settings;
  /** The address on which previews may take ports of their own. Unset where they may not. */
  ownPortsHost: string | undefined;
  tls: TlsFiles | undefined;
  log: Logger;
}

export class Previews {
  readonly admission: Admission;
  readonly publicPorts: PublicPorts;
  private readonly server: PreviewServer;
  private ownPorts: (OwnPortSource & { close(): Promise<void> }) | undefined;

  private constructor(
    private readonly parts: PreviewParts,
    readonly records: PreviewRecords,
    usedTickets: UsedTickets,
  ) {
    const { backend, sessions, agents, tokens, trail, budget, settings, log } = parts;
    const publicPorts = new PublicPorts(records, settings.NETCLODE_PUBLIC_PREVIEWS === "off");
    const passes = new Passes(backend.records.masterKey);
    const { sandboxes } = backend;
    const admission = new Admission({ passes, usedTickets, publicPorts, tokens, sandboxes, shares: sessions.shares });
    const connections = new AppConnections(sessions, agents, budget);
    this.publicPorts = publicPorts;
    this.admission = admission;
    this.server = new PreviewServer({ admission, sessions, connections, trail, budget, log });
  }

  static async open(parts: PreviewParts): Promise<Previews> {
    const store = parts.backend.records;
    const [records, usedTickets] = await Promise.all([openPreviewRecords(store), UsedTickets.open(store)]);
    const previews = new Previews(parts, records, usedTickets);
    if (parts.ownPortsHost !== undefined) await previews.openOwnPorts(parts.ownPortsHost);
    return previews;
  }

  /** Where a browser that reaches the control plane at `page` finds `target`. */
  originOf(target: PreviewTarget, page: URL): Promise<string> {
    const { NETCLODE_PREVIEW_DOMAIN: domain, NETCLODE_PUBLIC_URL: publicUrl } = this.parts.settings;
    const options = { domain, publicUrl, ownPorts: this.ownPorts };
    return previewOrigin({ ...options, hasLocalhostNames: () => hasLocalhostNames(process.platform) }, target, page);
  }

  /** No request for a preview's host gets to `otherwise`, so the API cannot be called from a preview's origin. */
  requests(otherwise: HttpHandler): HttpHandler {
    return (request, response) => {
      const place = this.placeOf(request);
      if (place) this.server.serve(place, request, response);
      else otherwise(request, response);
    };
  }

  upgrades(otherwise: UpgradeHandler): UpgradeHandler {
    return (request, socket, head) => {
      const place = this.placeOf(request);
      if (place) this.server.serveUpgrade(place, request, socket, head);
      else otherwise(request, socket, head);
    };
  }

  async close(): Promise<void> {
    this.server.close();
    await this.ownPorts?.close();
  }

  private placeOf(request: HttpRequest): Place | undefined {
    const { NETCLODE_PREVIEW_DOMAIN: domain, NETCLODE_PUBLIC_URL: publicUrl } = this.parts.settings;
    const host = hostOf(request);
    const underDomain = domain && targetUnder(domain, host);
    const target = underDomain ?? targetUnder(LOCALHOST, host);
    if (!target) return undefined;
    const protocol = underDomain && (domain.protocol ?? publicUrl?.protocol);
    const seemsSecure = (request.socket as TLSSocket).encrypted || request.headers["x-forwarded-proto"] === "https";
    const isSecure = protocol ? protocol === "https:" : seemsSecure;
    return { sessionId: target.sessionId, port: target.port, isSecure, hasOwnPort: false };
  }

  private async openOwnPorts(host: string): Promise<void> {
    const { tls, log } = this.parts;
    const isSecure = tls !== undefined;
    const listenersFor = (target: PreviewTarget): Listeners => {
      const place = { ...target, isSecure, hasOwnPort: true };
      return new Listeners(
        (request, response) => this.server.serve(place, request, response),
        (request, socket, head) => this.server.serveUpgrade(place, request, socket, head),
        log,
      );
    };
    const ports = await OwnPorts.open({ records: this.records, host, tls, listenersFor, log });
    this.ownPorts = { host, isSecure, portFor: (target) => ports.portFor(target), close: () => ports.close() };
  }
}
