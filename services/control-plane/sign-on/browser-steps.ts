// The paths under /sign-in, which take a browser to the provider and back.
import type { ServerResponse } from "node:http";
import { hasReason, messageOf, NetclodeError } from "#lib/base/errors.js";
import type { Logger } from "#lib/host/logger.js";
import { originOf } from "#lib/rpc/node/call-origin.js";
import type { HttpHandler, HttpRequest, HttpResponse } from "#lib/rpc/node/http-handler.js";
import { checkPort } from "#lib/urls/listen-address.js";
import type { AuditTrail } from "../audit/audit-trail.js";
import { SMALL_PAGE_POLICY } from "../http/small-page.js";
import type { Account } from "./approvals.js";
import { codePage, donePage, questionPage, refusalPage } from "./pages.js";
import type { SignOn, Waiter } from "./sign-on.js";
import { readTypedCode } from "./typed-code.js";

/** Time to find a password and a second factor. */
const VISIT_MS = 15 * 60_000;
const QUESTION_MS = 5 * 60_000;
const HEADERS = {
  "cache-control": "no-store",
  "content-security-policy": `${SMALL_PAGE_POLICY}; base-uri 'none'; frame-ancestors 'none'`,
  "content-type": "text/html; charset=utf-8",
  // With "no-referrer", a form's post would have the origin "null", and be refused.
  "referrer-policy": "same-origin",
  "x-content-type-options": "nosniff",
};

/** What the cookie holds while the browser is at the provider. */
interface Visit {
  state: string;
  waiter: Waiter;
}

/** What the button of the question carries. */
interface Question {
  account: Account;
  waiter: Waiter;
}

type Answer = ({ location: string } | { status: number; page: string }) & { cookie?: string };
type Step = (query: URLSearchParams, request: HttpRequest) => Promise<Answer>;

export class BrowserSteps {
  private readonly pageUrl: URL;
  private readonly cookieName: string;
  private readonly steps = new Map<string, Step>([
    ["GET /sign-in", async () => ({ status: 200, page: codePage(this.pageUrl) })],
    ["GET /sign-in/start", (query) => this.start(query)],
    ["GET /sign-in/callback", (query, request) => this.comeBack(query, request)],
    ["POST /sign-in/approve", (query) => this.approve(query)],
  ]);

  constructor(
    private readonly signOn: SignOn,
    private readonly trail: AuditTrail,
    private readonly log: Logger,
  ) {
    this.pageUrl = signOn.settings.pageUrl;
    // With the prefix, a preview under the same domain cannot set the cookie.
    this.cookieName = `${this.pageUrl.protocol === "https:" ? "__Host-" : ""}netclode-sign-in`;
  }

  handler(otherwise: HttpHandler): HttpHandler {
    return (request, response, meter) => {
      const [, path, query] = /^([^?]*?)\/?(?:\?(.*))?$/s.exec(request.url ?? "") ?? [];
      const step = this.steps.get(`${request.method} ${path}`);
      if (!step) return otherwise(request, response, meter);
      request.resume();
      void step(new URLSearchParams(query), request)
        .catch((error: unknown) => this.refuse(error, request))
        .then((answer) => send(response, answer));
    };
  }

  private async start(query: URLSearchParams): Promise<Answer> {
    const typed = query.get("code");
    let waiter: Waiter;
    try {
      waiter = typed === null ? waiterIn(query) : { kind: "code", code: readTypedCode(this.signOn.seals, typed) };
    } catch (error) {
      if (typed === null) throw error;
      return { status: 400, page: codePage(this.pageUrl, messageOf(error), typed) };
    }
    const { url, state } = await this.signOn.leave();
    const visit: Visit = { state, waiter };
    return { location: url.href, cookie: this.cookie(this.signOn.seals.seal("visit", visit, VISIT_MS), VISIT_MS) };
  }

  private async comeBack(query: URLSearchParams, request: HttpRequest): Promise<Answer> {
    const { signOn } = this;
    const visit = this.visitOf(request);
    if (!visit || visit.state !== query.get("state")) {
      throw new NetclodeError(
        "unauthenticated",
        "The provider's answer has the wrong state: this sign-in began in another browser or tab, or too long ago. Start again.",
      );
    }
    const { waiter, state } = visit;
    const cookie = this.cookie("", 0);
    let who: string | undefined;
    try {
      const person = await signOn.identify(query, state);
      who = `${person.email ?? "no verified address"}, subject ${person.subject}`;
      const account = await signOn.admit(person);
      this.log.info({ user: account.user, issuer: person.issuer, subject: person.subject }, "identity confirmed");
      if (waiter.kind === "page")
        return { cookie, location: `${this.pageUrl}#grant=${await signOn.approve(waiter, account)}` };
      const question: Question = { account, waiter };
      return {
        cookie,
        status: 200,
        page: questionPage(account, waiter, signOn.seals.seal("question", question, QUESTION_MS)),
      };
    } catch (error) {
      const refusal = this.refuse(error, request, who);
      return { cookie, ...(waiter.kind === "loopback" ? toLoopback(waiter, { error: messageOf(error) }) : refusal) };
    }
  }

  private async approve(query: URLSearchParams): Promise<Answer> {
    const question = this.signOn.seals.open<Question>("question", query.get("answer") ?? "");
    if (!question) throw new NetclodeError("unauthenticated", "This sign-in has expired. Run `netclode login` again.");
    const { account, waiter } = question;
    const grant = await this.signOn.approve(waiter, account);
    return waiter.kind === "loopback" ? toLoopback(waiter, { grant }) : { status: 200, page: donePage(account) };
  }

  /** `who` is whom the provider has vouched for, if it has. */
  private refuse(failure: unknown, request: HttpRequest, who?: string): Answer {
    const error = NetclodeError.from(failure);
    const { reason, message } = error;
    if (reason === "internal") this.log.error({ err: failure }, "sign-on failed");
    const isRefused = hasReason(error, "unauthenticated", "forbidden", "invalid");
    const outcome = isRefused ? "refused" : "failed";
    this.trail.record({ action: "sign-in", target: who ?? message, outcome, reason, ...originOf(request) });
    return { status: isRefused ? 403 : 502, page: refusalPage(this.pageUrl, message) };
  }

  private visitOf({ headers }: HttpRequest): Visit | undefined {
    const start = `${this.cookieName}=`;
    const own = (headers.cookie ?? "").split(/; */).find((cookie) => cookie.startsWith(start));
    return this.signOn.seals.open<Visit>("visit", own?.slice(start.length) ?? "");
  }

  private cookie(value: string, lifetimeMs: number): string {
    const secure = this.pageUrl.protocol === "https:" ? "; Secure" : "";
    return `${this.cookieName}=${value}; Path=/; Max-Age=${lifetimeMs / 1000}; HttpOnly; SameSite=Lax${secure}`;
  }
}

function waiterIn(query: URLSearchParams): Waiter {
  const challenge = query.get("challenge") ?? "";
  const port = Number(query.get("port"));
  if (!/^[\w-]{43}$/.test(challenge) || Number.isNaN(port))
    throw new NetclodeError("invalid", "This link is not whole. Copy all of it.");
  if (port === 0) return { kind: "page", challenge };
  checkPort(port);
  return { kind: "loopback", challenge, port };
}

function toLoopback({ port, challenge }: { port: number; challenge: string }, fields: Record<string, string>): Answer {
  return { location: `http://127.0.0.1:${port}/?${new URLSearchParams({ state: challenge, ...fields })}` };
}

function send(response: HttpResponse, answer: Answer): void {
  const reply = response as ServerResponse;
  if (answer.cookie) reply.setHeader("set-cookie", answer.cookie);
  if ("location" in answer) reply.writeHead(303, { ...HEADERS, location: answer.location }).end();
  else reply.writeHead(answer.status, HEADERS).end(answer.page);
}
