// Puts single sign-on together. Without it, only the RPC that says so is served.
import { NetclodeError } from "#lib/base/errors.js";
import type { Logger } from "#lib/host/logger.js";
import type { HttpHandler } from "#lib/rpc/node/http-handler.js";
import { signOnRouter } from "../api/sign-on-service.js";
import type { AuditTrail } from "../audit/audit-trail.js";
import type { Tokens } from "../auth/tokens.js";
import type { Backend } from "../backends/backend.js";
import type { Secrets } from "../network/secrets.js";
import type { Notifier } from "../notifications/notifier.js";
import type { Settings } from "../settings.js";
import { signOnSettingsOf } from "./settings.js";

export interface OpenSignOnParts {
  settings: Settings;
  backend: Backend;
  tokens: Tokens;
  secrets: Secrets;
  notifier: Notifier | NetclodeError;
  trail: AuditTrail;
  log: Logger;
}

/** The result serves the requests of a sign-on, and passes all others on. */
export async function openSignOn(parts: OpenSignOnParts): Promise<(otherwise: HttpHandler) => HttpHandler> {
  const { backend, tokens, trail, log } = parts;
  const settings = signOnSettingsOf(parts.settings);
  if (!settings) return (otherwise) => signOnRouter(undefined, trail).httpHandler(otherwise);
  // Loaded on demand, since a local control plane seldom has it and should start quickly.
  const [{ SignOn }, { BrowserSteps }] = await Promise.all([import("./sign-on.js"), import("./browser-steps.js")]);
  const signOn = await SignOn.open({
    settings,
    records: backend.records,
    tokens,
    isNameInUse: (user) => isNameInUse(parts, user),
  });
  return (otherwise) =>
    signOnRouter(signOn, trail).httpHandler(new BrowserSteps(signOn, trail, log).handler(otherwise));
}

async function isNameInUse({ backend, tokens, secrets, notifier }: OpenSignOnParts, user: string): Promise<boolean> {
  if (tokens.all().some((token) => token.user === user)) return true;
  if (backend.sandboxes.list().some(({ owner }) => owner === user)) return true;
  const targets = notifier instanceof NetclodeError ? [] : await notifier.targets.list(user);
  return targets.length > 0 || (await secrets.list(user)).length > 0;
}
