// Bearer tokens, and signing a browser in.
import { NetclodeError } from "../../lib/base/errors.js";
import { type Token as TokenMessage, TokenService } from "../../proto/netclode/v1/token_pb.js";
import { isoTime } from "./session.js";
import { secondsOf } from "./time.js";
import type { CallOptions, Rpc } from "./transport/rpc.js";

const { method } = TokenService;
const FOR_EVER = "For a token that never expires, give no expiry.";

export interface Token {
  id: string;
  user: string;
  admin: boolean;
  createdAt: string;
  expiresAt: string | null;
  /** Set on a browser's token: the token that it was made from, and is revoked with. */
  parentId: string | null;
  /** Set on a browser's token if another browser signed it in: that one's token, which it is also revoked with. */
  makerId: string | null;
}

export interface NewToken extends Token {
  /** The bearer token itself. It cannot be read again. */
  secret: string;
}

export interface SignInCode {
  code: string;
  expiresAt: string;
  /** Where the operator says that browsers reach the server. */
  publicUrl: string | null;
  /** The server on its own machine's network, if it listens on every address. */
  networkUrl: string | null;
}

export interface CreateTokenOptions extends CallOptions {
  admin?: boolean | undefined;
  /** Milliseconds, or text such as "30d". Left out, the token never expires. */
  expiresIn?: number | string | undefined;
}

export class Tokens {
  /** @internal */
  constructor(private readonly rpc: Rpc) {}

  /** The token that this client uses, and the server that answered: its version, and what it can do. */
  async current(options?: CallOptions): Promise<Token & { serverVersion: string; serverFeatures: string[] }> {
    const { token, serverVersion, features } = await this.rpc.callRetrying(method.getCaller, {}, options);
    return { ...toToken(token), serverVersion, serverFeatures: features };
  }

  /** For admins. */
  async create(user: string, options: CreateTokenOptions = {}): Promise<NewToken> {
    const { admin, expiresIn } = options;
    const lifetimeSeconds = expiresIn === undefined ? 0 : secondsOf(expiresIn, FOR_EVER);
    if (expiresIn !== undefined && lifetimeSeconds === 0) {
      throw new NetclodeError("invalid", `A token cannot expire at once. ${FOR_EVER}`);
    }
    const { token, secret } = await this.rpc.call(method.createToken, { user, admin, lifetimeSeconds }, options);
    return { ...toToken(token), secret };
  }

  /** Every token for an admin, and for anyone else their own browsers'. Oldest first. */
  async list(options?: CallOptions): Promise<Token[]> {
    return (await this.rpc.callRetrying(method.listTokens, {}, options)).tokens.map(toToken);
  }

  /** Ends a token that `list` shows, and the browsers and sign-in codes that came from it, at any depth. */
  async revoke(id: string, options?: CallOptions): Promise<void> {
    await this.rpc.call(method.revokeToken, { id }, options);
  }

  /** A code that signs one browser in as this user, within a few minutes. */
  async createSignInCode(options?: CallOptions): Promise<SignInCode> {
    const { code, expiresAt, publicUrl, networkUrl } = await this.rpc.callRetrying(
      method.createSignInCode,
      {},
      options,
    );
    return { code, expiresAt: isoTime(expiresAt) ?? "", publicUrl: publicUrl || null, networkUrl: networkUrl || null };
  }

  /** Says whom a sign-in code would sign in, and leaves it unused. Call this on a client whose token is that code. */
  async describeSignInCode(options?: CallOptions): Promise<{ user: string }> {
    const { user } = await this.rpc.callRetrying(method.describeSignInCode, {}, options);
    return { user };
  }

  /** Call this on a client whose token is a sign-in code. */
  async redeemSignInCode(options?: CallOptions): Promise<NewToken> {
    const { token, secret } = await this.rpc.call(method.redeemSignInCode, {}, options);
    return { ...toToken(token), secret };
  }
}

function toToken(message: TokenMessage | undefined): Token {
  if (!message) throw new NetclodeError("internal", "The control plane's answer holds no token.");
  const { id, user, admin, createdAt, expiresAt, parentId, makerId } = message;
  return {
    id,
    user,
    admin,
    createdAt: isoTime(createdAt) ?? "",
    expiresAt: isoTime(expiresAt),
    parentId: parentId || null,
    makerId: makerId || null,
  };
}
