// SignOnService. Its callers have no token yet, so it has a router of its own, which serves nothing else.

import { NetclodeError } from "#lib/base/errors.js";
import { abortable } from "#lib/base/waiting.js";
import { type Guard, Router } from "#lib/rpc/node/router.js";
import { SignOnService } from "#proto/netclode/v1/sign_on_pb.js";
import type { AuditTrail } from "../audit/audit-trail.js";
import { CallAudit } from "../audit/call-audit.js";
import type { SignOn } from "../sign-on/sign-on.js";
import { tokenToMessage } from "./token-service.js";

const { method } = SignOnService;
/** Anyone may call, and could otherwise keep a call open by holding its request back. */
const CALL_MS = 30_000;

export function signOnRouter(configured: SignOn | undefined, trail: AuditTrail): Router<CallAudit> {
  const guard: Guard<CallAudit> = (call, run) => {
    const audit = new CallAudit(trail, call.method, call.origin);
    return abortable(run(audit), AbortSignal.timeout(CALL_MS)).catch((error: unknown) => {
      audit.failed(error);
      throw error;
    });
  };
  const signOn = (): SignOn => {
    if (configured) return configured;
    throw new NetclodeError("unsupported", "This control plane has no single sign-on. Ask an admin for a token.");
  };

  const router = new Router(guard);
  router.unary(method.describeSignOn, async () => ({
    provider: configured?.settings.NETCLODE_OIDC_ISSUER.host,
    pageUrl: configured?.settings.pageUrl.href,
  }));
  router.unary(method.beginSignOn, ({ verifier, loopbackPort }, audit) => {
    // A provider that is down stops a sign-in here.
    audit.rule = { action: "sign-in", lines: "each" };
    return signOn().begin(verifier, loopbackPort);
  });
  router.unary(method.finishSignOn, async ({ verifier, grant }, audit) => {
    const issued = await signOn().finish(verifier, grant);
    if (!issued) return {};
    audit.token = issued.record;
    audit.target = issued.record.admin ? "admin" : undefined;
    audit.succeeded();
    return { token: tokenToMessage(issued.record), secret: issued.secret };
  });
  return router;
}
