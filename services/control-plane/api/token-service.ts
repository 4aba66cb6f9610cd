// TokenService: turns requests into calls on Tokens, and token records into messages.
import type { MessageInitShape } from "@bufbuild/protobuf";
import { timestampFromMs } from "@bufbuild/protobuf/wkt";
import { VERSION } from "#lib/base/version.js";
import type { Router } from "#lib/rpc/node/router.js";
import { FEATURES } from "#proto/features.js";
import { Action } from "#proto/netclode/v1/access_pb.js";
import { type TokenSchema, TokenService } from "#proto/netclode/v1/token_pb.js";
import type { TokenRecord } from "../auth/token-record.js";
import type { Tokens } from "../auth/tokens.js";
import type { Sandboxes } from "../backends/sandboxes.js";
import type { PageAddresses } from "../http/page-addresses.js";
import type { Sessions } from "../sessions/sessions.js";
import type { Call } from "./call-guard.js";

export interface TokenServiceParts {
  tokens: Tokens;
  sessions: Sessions;
  sandboxes: Pick<Sandboxes, "ignoresSizes" | "ignoresDisk" | "images">;
  pageAddresses(): PageAddresses;
}

export function addTokenService(router: Router<Call>, parts: TokenServiceParts): void {
  const { tokens, sessions, sandboxes, pageAddresses } = parts;
  const { method } = TokenService;
  router.unary(method.getCaller, async (_request, { principal }) => ({
    token: tokenToMessage(principal.token),
    serverVersion: VERSION,
    features: Object.keys(FEATURES),
    ignoresSizes: sandboxes.ignoresSizes,
    ignoresDisk: sandboxes.ignoresDisk,
    images: [...sandboxes.images.keys()],
  }));
  router.unary(method.createToken, async ({ user, admin, lifetimeSeconds, readOnly, ...request }, call) => {
    const { principal, audit } = call;
    const session = request.session
      ? await sessions.find({ ...call, action: Action.WATCH }, request.session)
      : undefined;
    const lifetimeMs = lifetimeSeconds * 1000;
    const { record, secret } = await tokens.create(principal, {
      user,
      admin,
      lifetimeMs,
      session,
      isReadOnly: readOnly,
    });
    audit.target = describe(record);
    return { token: tokenToMessage(record), secret };
  });
  router.unary(method.listTokens, async (_request, { principal }) => ({
    tokens: tokens.list(principal).map(tokenToMessage),
  }));
  router.unary(method.revokeToken, async ({ id }, { principal, audit }) => {
    audit.target = describe(await tokens.revoke(principal, id));
    return {};
  });
  router.unary(method.createSignInCode, async (_request, { principal }) => {
    const { record, secret } = await tokens.createSignInCode(principal.token);
    return { code: secret, expiresAt: tokenToMessage(record).expiresAt, ...pageAddresses() };
  });
  router.unary(method.describeSignInCode, async (_request, { principal }) => ({ user: principal.user }));
  router.unary(method.redeemSignInCode, async (_request, { principal, audit }) => {
    const { record, secret } = await tokens.redeemSignInCode(principal.token);
    audit.token = record;
    return { token: tokenToMessage(record), secret };
  });
}

function describe({ id, user, admin, scope }: TokenRecord): string {
  return `${id} of ${user}${admin ? ", admin" : ""}${scope?.isReadOnly ? ", read-only" : ""}`;
}

export function tokenToMessage(record: TokenRecord): MessageInitShape<typeof TokenSchema> {
  const { id, user, admin, createdAt, expiresAt, parentId, madeBy, madeFor, scope } = record;
  const expiry = expiresAt === undefined ? undefined : timestampFromMs(expiresAt);
  return {
    id,
    user,
    admin,
    createdAt: timestampFromMs(createdAt),
    expiresAt: expiry,
    parentId,
    makerId: madeBy?.at(-1),
    kind: madeFor ?? (parentId === undefined ? "issued" : "browser"),
    sessionId: scope?.sessionId,
    readOnly: scope?.isReadOnly,
    terminal: scope?.terminal,
  };
}
