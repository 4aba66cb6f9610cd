// Sends one notification to one target, once, and notes on the target how that went.
import { STATUS_CODES } from "node:http";
import { hasCode, hasReason, messageOf } from "#lib/base/errors.js";
import { printable } from "#lib/base/printable.js";
import { formatDuration } from "#lib/base/units.js";
import { withTimeout } from "#lib/base/waiting.js";
import type { GuardedResolver } from "#lib/host/guarded-resolver.js";
import type { Logger } from "#lib/host/logger.js";
import type { Metrics } from "../metrics/metrics.js";
import { type Notification, pushContent, webhookContent } from "./formats.js";
import type { Pace } from "./pace.js";
import { type Answer, isSuccess, post } from "./post.js";
import type { Failure, Target } from "./target-record.js";
import type { Targets } from "./targets.js";
import type { Vapid } from "./vapid.js";

const MAX_FAILURE_LENGTH = 400;
const MAX_QUOTE_LENGTH = 160;

export type Outcome =
  | { kind: "delivered"; failure?: undefined }
  | {
      /** Trying again can help only after "unavailable". "gone" is a subscription that no longer exists. */
      kind: "unavailable" | "refused" | "gone";
      failure: Failure;
      /** For the log: a status or an error's code. The failure's message may name the host, which can be a secret. */
      cause: string;
    };

export interface SenderParts {
  targets: Targets;
  resolver: GuardedResolver;
  vapid(): Vapid;
  pageUrl(): string;
  metrics: Metrics | undefined;
  pace: Pace;
  log: Logger;
}

export class Sender {
  constructor(private readonly parts: SenderParts) {}

  /** It rejects only when `signal` aborts. */
  async send(user: string, target: Target, notification: Notification, signal: AbortSignal): Promise<Outcome> {
    const { targets, metrics, log } = this.parts;
    const outcome = await this.attempt(target, notification, signal);
    metrics?.countNotification(target.format, outcome.kind);

    const fields = { user, target: target.id, format: target.format, session: notification.sessionId };
    if (outcome.kind === "delivered") log.info(fields, "notification delivered");
    else log.warn({ ...fields, outcome: outcome.kind, cause: outcome.cause }, "notification not delivered");

    await targets.noteOutcome(user, target.id, outcome.failure);
    if (outcome.kind === "gone") {
      await targets.remove(user, target.id).catch((error: unknown) => {
        log.warn({ ...fields, reason: messageOf(error) }, "cannot remove a subscription that has gone");
      });
    }
    return outcome;
  }

  private async attempt(target: Target, notification: Notification, signal: AbortSignal): Promise<Outcome> {
    const { resolver, vapid, pageUrl, pace } = this.parts;
    const timeoutMessage = `There was no answer in ${formatDuration(pace.answerMs)}.`;
    const limits = { signal, onSlow: () => {}, timeoutMs: pace.answerMs, timeoutMessage };
    try {
      const content =
        target.format === "push"
          ? pushContent(target, notification, vapid())
          : webhookContent(target.format, notification, pageUrl());
      const answer = await withTimeout(limits, (limited) => post(new URL(target.url), content, resolver, limited));
      return outcomeOfAnswer(answer, target, pace);
    } catch (error) {
      signal.throwIfAborted();
      return outcomeOfError(error);
    }
  }
}

function outcomeOfAnswer(answer: Answer, target: Target, { lifetimeMs }: Pace): Outcome {
  const { status, headers } = answer;
  if (isSuccess(status)) return { kind: "delivered" };
  const at = Date.now();
  const cause = String(status);
  const heard = `It answered ${status} ${STATUS_CODES[status] ?? ""}`.trim();
  if (target.format === "push" && (status === 404 || status === 410)) {
    const message = `${heard}. The subscription has ended, and is removed. Subscribe again in that browser.`;
    return { kind: "gone", cause, failure: { at, message } };
  }
  if (status >= 300 && status < 400) {
    const message = `${heard}. No redirect is followed, so add the URL to which it leads.`;
    return { kind: "refused", cause, failure: { at, message } };
  }

  const quote = quoteOf(answer, new URL(target.url));
  const message = quote ? `${heard}: ${quote}` : `${heard}.`;
  const mayPass = status === 408 || status === 429 || status >= 500;
  if (!mayPass) return { kind: "refused", cause, failure: { at, message } };
  const waitMs = retryAfterMs(headers["retry-after"], headers.date, at);
  const retryAt = waitMs > 0 ? at + Math.min(waitMs, lifetimeMs) : undefined;
  return { kind: "unavailable", cause, failure: { at, message, retryAt } };
}

function outcomeOfError(error: unknown): Outcome {
  const at = Date.now();
  if (hasReason(error, "forbidden", "timeout", "limit")) {
    const kind = error.reason === "forbidden" ? "refused" : "unavailable";
    return { kind, cause: error.reason, failure: { at, message: printable(error.message, MAX_FAILURE_LENGTH) } };
  }
  const cause = error instanceof Error && "code" in error ? String(error.code) : "unknown";
  return { kind: "unavailable", cause, failure: { at, message: explain(error) } };
}

function explain(error: unknown): string {
  if (hasCode(error, "ENOTFOUND")) return "Its host name does not exist.";
  if (hasCode(error, "EAI_AGAIN")) return "Its host name could not be looked up.";
  if (hasCode(error, "ECONNREFUSED")) return "It refused the connection.";
  if (hasCode(error, "ECONNRESET", "EPIPE")) return "It closed the connection without an answer.";
  if (hasCode(error, "EPROTO")) return "TLS failed. If it serves plain HTTP, start its URL with http://.";
  if (hasCode(error, "ERR_TLS_CERT_ALTNAME_INVALID")) return "Its certificate is for another host.";
  return `The request failed: ${printable(messageOf(error), MAX_QUOTE_LENGTH).trim()}.`;
}

/** What a refusal's body says, unless it is a web page. Some servers repeat the URL there, so that is taken out. */
function quoteOf({ headers, text }: Answer, { pathname, searchParams }: URL): string {
  if (headers["content-type"]?.includes("html")) return "";
  const secrets = [...pathname.split("/"), ...searchParams.values()].filter((part) => part.length >= 4);
  let quote = text;
  for (const secret of secrets) quote = quote.replaceAll(secret, "…");
  return printable(quote.trim(), MAX_QUOTE_LENGTH);
}

/** Reads Retry-After as seconds or as a date. A date is compared with the answer's own, since clocks differ. */
export function retryAfterMs(retryAfter: string | undefined, answerDate: string | undefined, now: number): number {
  if (!retryAfter) return 0;
  if (/^\d+(\.\d+)?$/.test(retryAfter)) return Math.ceil(Number(retryAfter) * 1000);
  const waitMs = parseHttpDate(retryAfter) - (parseHttpDate(answerDate ?? "") || now);
  return Number.isNaN(waitMs) ? 0 : Math.max(0, waitMs);
}

/** HTTP's dates are all in GMT, though the oldest of its three forms does not say so. */
function parseHttpDate(text: string): number {
  return Date.parse(text.replace(/(?<=:\d\d \d{4})$/, " GMT"));
}
