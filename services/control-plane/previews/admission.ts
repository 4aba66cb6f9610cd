// Decides who may see a preview. A link's ticket is traded for a cookie, and a public port needs neither.
import { NetclodeError } from "#lib/base/errors.js";
import { Action } from "#proto/netclode/v1/access_pb.js";
import { isAllowed } from "../auth/permissions.js";
import { type Principal, principalOf } from "../auth/principal.js";
import { isRevokedBy } from "../auth/token-family.js";
import type { TokenRecord } from "../auth/token-record.js";
import type { Tokens } from "../auth/tokens.js";
import type { Sandbox, Sandboxes } from "../backends/sandboxes.js";
import type { Shares } from "../sharing/shares.js";
import { cookieHeader, ownCookieValues } from "./cookies.js";
import type { PreviewTarget } from "./domain.js";
import type { Pass, Passes, Purpose } from "./passes.js";
import type { PublicPorts } from "./public-ports.js";
import type { UsedTickets } from "./used-tickets.js";
import { isCrossOrigin, SIGN_IN_PATH, type Visit } from "./visit.js";

/** Long enough to find the phone and scan the code. */
const TICKET_MS = 5 * 60_000;
/** Also the longest that one request lasts, which keeps its timer below the 24 days at which timers overflow. */
const COOKIE_MS = 7 * 86_400_000;
const HOW_TO_SIGN_IN = "Open it from Ports on the session's page in netclode, or with `netclode preview`.";

export interface AdmissionParts {
  passes: Passes;
  usedTickets: UsedTickets;
  publicPorts: PublicPorts;
  tokens: Tokens;
  sandboxes: Sandboxes;
  shares: Shares;
}

export interface Visitor {
  /** For a public port, whoever made it public. */
  principal: Principal;
  session: Sandbox;
  isPublic: boolean;
}

export class Admission {
  constructor(private readonly parts: AdmissionParts) {}

  createLink(origin: string, target: PreviewTarget, token: TokenRecord): { url: string; expiresAt: number } {
    const expiresAt = Date.now() + TICKET_MS;
    const ticket = this.parts.passes.issue(ticketFor(target), token.id, expiresAt);
    return { url: `${origin}${SIGN_IN_PATH}?ticket=${ticket}`, expiresAt };
  }

  /** Uses up a ticket, and returns the Set-Cookie header. Undefined if the ticket is not good, or was used. */
  async redeem(visit: Visit, text: string): Promise<string | undefined> {
    const { passes, usedTickets } = this.parts;
    const ticket = passes.check(ticketFor(visit), text);
    const visitor = ticket && (await this.visitorWith(ticket.tokenId, visit));
    if (!ticket || !visitor || !(await usedTickets.useUp(ticket, visitor.principal.user))) return undefined;
    return cookieHeader(visit, passes.issue(cookieFor(visit), ticket.tokenId, Date.now() + COOKIE_MS), COOKIE_MS);
  }

  /**
   * Throws unless the visit may go on. The refusal is the same whether or not the session exists. For as long as the
   * visit lasts, `end` is called if its access ends.
   */
  async admit(visit: Visit, end: (error: NetclodeError) => void): Promise<Visitor> {
    const { tokens, publicPorts, shares } = this.parts;
    const endAccess = (): void => end(notSignedIn());
    // On a cluster, finding the token may take a while, and a revocation in that time must not be missed.
    const revoked: string[] = [];
    let token: TokenRecord | undefined;
    const checkRevocations = (): void => {
      if (!token) return;
      for (const id of revoked.splice(0)) {
        if (isRevokedBy(token, id)) endAccess();
      }
    };
    const unwatch = tokens.watchRevocations((id) => {
      revoked.push(id);
      checkRevocations();
    });
    visit.lifetime.onEnd(unwatch);

    const { visitor, until } = await this.identify(visit);
    token = visitor.principal.token;
    checkRevocations();
    const leftMs = Math.min(until, token.expiresAt ?? until) - Date.now();
    const timer = setTimeout(endAccess, Math.min(leftMs, COOKIE_MS));
    visit.lifetime.onEnd(() => clearTimeout(timer));
    const endIfUnshared = (): void => {
      if (!isAllowed(visitor.principal, Action.PORTS, visitor)) endAccess();
    };
    visit.lifetime.onEnd(shares.watch(endIfUnshared));
    endIfUnshared();
    if (visitor.isPublic) {
      const endIfShortened = (): void => {
        if ((publicPorts.find(visit)?.until ?? 0) < until) endAccess();
      };
      visit.lifetime.onEnd(publicPorts.watch(endIfShortened));
      endIfShortened();
    }
    visit.lifetime.throwIfEnded();
    return visitor;
  }

  /** The cookie goes first, so that making a port private ends no request of someone who is signed in. */
  private async identify(visit: Visit): Promise<{ visitor: Visitor; until: number }> {
    const isCross = isCrossOrigin(visit);
    for (const { tokenId, expiresAt } of isCross ? [] : this.cookiesOf(visit)) {
      const visitor = await this.visitorWith(tokenId, visit);
      if (visitor) return { visitor, until: expiresAt };
    }
    const open = this.parts.publicPorts.find(visit);
    const found = open && (await this.visitorWith(open.tokenId, visit));
    if (open && found) return { visitor: { ...found, isPublic: true }, until: open.until };
    if (isCross) throw new NetclodeError("forbidden", "A page of another origin may only link to this preview.");
    throw notSignedIn();
  }

  private cookiesOf(visit: Visit): Pass[] {
    const purpose = cookieFor(visit);
    const values = ownCookieValues(visit.request.headers.cookie);
    return values.flatMap((value) => this.parts.passes.check(purpose, value) ?? []);
  }

  /** Undefined unless the token is still valid, and may still reach the session's ports. */
  private async visitorWith(tokenId: string, { sessionId }: Visit): Promise<Visitor | undefined> {
    const { tokens, sandboxes, shares } = this.parts;
    const token = await tokens.findValid(tokenId);
    if (!token) return undefined;
    const principal = principalOf(token, shares);
    const session = sandboxes.get(sessionId) ?? (await sandboxes.refresh(sessionId, ""));
    if (!session) throw new NetclodeError("session-not-found", "Its files and its programs are gone.");
    return isAllowed(principal, Action.PORTS, { session }) ? { principal, session, isPublic: false } : undefined;
  }
}

export function spentLink(): NetclodeError {
  return new NetclodeError("unauthenticated", `This link has expired, or was used already. ${HOW_TO_SIGN_IN}`);
}

function notSignedIn(): NetclodeError {
  return new NetclodeError("unauthenticated", `This browser is not signed in to this preview. ${HOW_TO_SIGN_IN}`);
}

function ticketFor({ sessionId, port }: PreviewTarget): Purpose {
  return { kind: "ticket", sessionId, port, clientAddress: "" };
}

/**
 * A browser sends a cookie to every port of a host. So where previews share a host with other servers, which may be a
 * session's, the cookie works only from the address that it was given to.
 */
function cookieFor({ sessionId, port, hasOwnPort, request }: Visit): Purpose {
  return { kind: "cookie", sessionId, port, clientAddress: hasOwnPort ? `${request.socket.remoteAddress}` : "" };
}
