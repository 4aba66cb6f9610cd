// TokenService: turns requests into use cases, and token records into messages.
import type { MessageInitShape } from "@bufbuild/protobuf";
import { timestampFromMs } from "@bufbuild/protobuf/wkt";
import { VERSION } from "../../../lib/base/version.js";
import type { Router } from "../../../lib/rpc/node/router.js";
import { FEATURES } from "../../../proto/features.js";
import { type TokenSchema, TokenService } from "../../../proto/netclode/v1/token_pb.js";
import type { Tokens } from "../auth/tokens.js";
import type { TokenRecord } from "../backends/sandboxes.js";
import type { PageAddresses } from "../http/page-addresses.js";
import type { Call } from "./call-guard.js";

export function addTokenService(router: Router<Call>, tokens: Tokens, pageAddresses: () => PageAddresses): void {
  const { method } = TokenService;
  router.unary(method.getCaller, async (_request, { caller }) => ({
    token: describe(caller),
    serverVersion: VERSION,
    features: Object.keys(FEATURES),
  }));
  router.unary(method.createToken, async ({ user, admin, lifetimeSeconds }, { caller }) => {
    const { record, secret } = await tokens.create(caller, user, admin, lifetimeSeconds * 1000);
    return { token: describe(record), secret };
  });
  router.unary(method.listTokens, async (_request, { caller }) => ({ tokens: tokens.list(caller).map(describe) }));
  router.unary(method.revokeToken, async ({ id }, { caller }) => {
    await tokens.revoke(caller, id);
    return {};
  });
  router.unary(method.createSignInCode, async (_request, { caller }) => {
    const { record, secret } = await tokens.createSignInCode(caller);
    return { code: secret, expiresAt: describe(record).expiresAt, ...pageAddresses() };
  });
  router.unary(method.describeSignInCode, async (_request, { caller }) => ({ user: caller.user }));
  router.unary(method.redeemSignInCode, async (_request, { caller }) => {
    const { record, secret } = await tokens.redeemSignInCode(caller);
    return { token: describe(record), secret };
  });
}

function describe({
  id,
  user,
  admin,
  createdAt,
  expiresAt,
  parentId,
  madeBy,
}: TokenRecord): MessageInitShape<typeof TokenSchema> {
  const expiry = expiresAt === undefined ? undefined : timestampFromMs(expiresAt);
  return {
    id,
    user,
    admin,
    createdAt: timestampFromMs(createdAt),
    expiresAt: expiry,
    parentId,
    makerId: madeBy?.at(-1),
  };
}
