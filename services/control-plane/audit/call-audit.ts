// Collects what the audit trail is to say of one call, and writes that once.
import type { DescMethod } from "@bufbuild/protobuf";
import { hasReason, NetclodeError } from "#lib/base/errors.js";
import type { CallOrigin } from "#lib/rpc/node/call-origin.js";
import type { NamedSession } from "../auth/permissions.js";
import { holderOf } from "../auth/principal.js";
import type { TokenRecord } from "../auth/token-record.js";
import type { AuditEvent } from "./audit-entry.js";
import type { AuditTrail } from "./audit-trail.js";
import { type AuditRule, auditRuleOf } from "./audited-methods.js";

export class CallAudit {
  rule: AuditRule;
  /** The caller's, even if it has expired. */
  token: TokenRecord | undefined;
  session: NamedSession | undefined;
  /** Someone who may not see a session is told that it does not exist, which is a refusal too. */
  isSessionHidden = false;
  /** Set it only to text that has been checked. A name that was refused may be a secret in the wrong place. */
  target: string | undefined;
  private isWritten = false;

  constructor(
    private readonly trail: AuditTrail,
    method: DescMethod,
    private readonly origin: CallOrigin | undefined,
  ) {
    this.rule = auditRuleOf(method);
  }

  /** For a call that does nothing new, as when it continues an earlier stream. A refusal still gets a line. */
  skip(): void {
    this.rule = { ...this.rule, lines: "none" };
  }

  /** A long stream calls this as soon as it is under way. */
  succeeded(): void {
    this.write("ok");
  }

  /** Writes another line, for what the call has done on its way. */
  alsoDid(action: string): void {
    this.trail.record({
      ...aboutCaller(this.token),
      action,
      ...aboutSession(this.session),
      outcome: "ok",
      ...this.origin,
    });
  }

  failed(failure: unknown): void {
    const error = NetclodeError.from(failure);
    const isRefused = this.isSessionHidden || hasReason(error, "unauthenticated", "forbidden");
    this.write(isRefused ? "refused" : "failed", error.reason);
  }

  private write(outcome: AuditEvent["outcome"], reason?: string): void {
    if (this.isWritten) return;
    this.isWritten = true;
    const { rule, token, session, target } = this;
    const { action, lines } = rule;
    if (lines === "none" && outcome !== "refused") return;
    const event = { ...aboutCaller(token), action, ...aboutSession(session), target, outcome, reason, ...this.origin };
    if (lines === "one-a-minute" && outcome !== "refused") this.trail.recordRepeated(event);
    else this.trail.record(event);
  }
}

function aboutCaller(token: TokenRecord | undefined): Pick<AuditEvent, "user" | "tokenId"> {
  return token ? { user: holderOf(token), tokenId: token.id } : {};
}

export function aboutSession(session: NamedSession | undefined): Pick<AuditEvent, "session" | "sessionName"> {
  return session ? { session: session.id, sessionName: `${session.owner}/${session.name}` } : {};
}
