// Bearer tokens, and signing a browser in.
import { NetclodeError } from "#lib/base/errors.js";
import { type Token as TokenMessage, TokenService } from "#proto/netclode/v1/token_pb.js";
import { refOf, type SessionRef } from "./session.js";
import { isoTime, lifetimeSecondsOf } from "./time.js";
import type { CallOptions, Rpc } from "./transport/rpc.js";

const { method } = TokenService;

/** Describes a token. It does not hold the secret. */
export interface Token {
  id: string;
  user: string;
  admin: boolean;
  createdAt: string;
  /** Null if the token never expires. */
  expiresAt: string | null;
  /** "issued" by an admin, from single "sign-on", a "browser"'s, made by a user for a "program", or a "link"'s. */
  kind: "issued" | "sign-on" | "browser" | "program" | "link";
  /** The id of the only session that it reaches, or null. */
  session: string | null;
  /** Whether it only watches terminals. */
  readOnly: boolean;
  /** The only terminal that it watches, or null. */
  terminal: string | null;
  /** If it was made with other tokens, the id of the first of them. Revoking that revokes this one. Otherwise null. */
  parentId: string | null;
  /** If tokens lie between that and this one, the id of the last, which made it. Revoking that revokes it too. */
  makerId: string | null;
}

/** The token that a client uses, and the server that answered. */
export interface Caller extends Token {
  serverVersion: string;
  serverFeatures: string[];
  /** True if the server says that a new session's `cpus`, `memory` and `disk` do nothing, as on the local backend. */
  serverIgnoresSizes: boolean;
  /** True if `disk` does nothing. That is also so for local containers, which take `cpus` and `memory`. */
  serverIgnoresDisk: boolean;
}

export interface NewToken extends Token {
  /** The bearer token itself. It cannot be read again. */
  secret: string;
}

export interface SignInCode {
  code: string;
  expiresAt: string;
  /** The URL at which browsers reach the server, or null if the operator has not set one. */
  publicUrl: string | null;
  /** The server's URL on its machine's network, or null unless it listens on every address. */
  networkUrl: string | null;
}

export interface CreateTokenOptions extends CallOptions {
  /** Whether the token is an admin's. Default: false. */
  admin?: boolean | undefined;
  /** How long the token lasts: milliseconds, or text such as "30d". Default: for ever, or as long as its maker. */
  expiresIn?: number | string | undefined;
  /** Limits the token to working in this session, which it cannot delete, fork or share. Default: no limit. */
  session?: SessionRef | undefined;
  /** Limits the token to watching terminals. Default: false. */
  readOnly?: boolean | undefined;
}

/** Manages bearer tokens, and the codes that sign a browser in. */
export class Tokens {
  /** @internal */
  constructor(private readonly rpc: Rpc) {}

  /** Describes the token that this client uses, with the version and the features of the server that answered. */
  async current(options?: CallOptions): Promise<Caller> {
    const caller = await this.rpc.callRetrying(method.getCaller, {}, options);
    return {
      ...toToken(caller.token),
      serverVersion: caller.serverVersion,
      serverFeatures: caller.features,
      serverIgnoresSizes: caller.ignoresSizes,
      serverIgnoresDisk: caller.ignoresSizes || caller.ignoresDisk,
    };
  }

  /**
   * Makes a token for `user`, who must be yourself unless you are an admin. An admin's stands alone. Anyone else's is
   * no wider or longer-lived than this client's token, and is revoked with that.
   */
  async create(user: string, options: CreateTokenOptions = {}): Promise<NewToken> {
    const { admin, readOnly } = options;
    const lifetimeSeconds = lifetimeSecondsOf(options.expiresIn, "token");
    const session = options.session === undefined ? undefined : refOf(options.session);
    // The protocol takes an empty name for no limit at all, as from a variable that is not set.
    if (session?.trim() === "") throw new NetclodeError("invalid", "The session's name is empty. See `netclode ls`.");
    if (session || readOnly) await this.rpc.require("teams", options);
    const request = { user, admin, lifetimeSeconds, session, readOnly };
    const { token, secret } = await this.rpc.call(method.createToken, request, options);
    return { ...toToken(token), secret };
  }

  /** Returns tokens, oldest first: all for an admin, and for others those that they made or signed in with. */
  async list(options?: CallOptions): Promise<Token[]> {
    return (await this.rpc.callRetrying(method.listTokens, {}, options)).tokens.map(toToken);
  }

  /** Revokes a token that `list` shows, and every token, link and browser that came from it, directly or not. */
  async revoke(id: string, options?: CallOptions): Promise<void> {
    await this.rpc.call(method.revokeToken, { id }, options);
  }

  /** Makes a code that signs one browser in as this user. It expires after five minutes. */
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

  /** Uses up a sign-in code, and returns a token for the browser. Call this on a client whose token is that code. */
  async redeemSignInCode(options?: CallOptions): Promise<NewToken> {
    const { token, secret } = await this.rpc.call(method.redeemSignInCode, {}, options);
    return { ...toToken(token), secret };
  }
}

export function toToken(message: TokenMessage | undefined): Token {
  if (!message) throw new NetclodeError("internal", "The control plane's answer holds no token.");
  const { id, user, admin, createdAt, expiresAt, parentId, makerId, kind, sessionId, readOnly, terminal } = message;
  return {
    id,
    user,
    admin,
    createdAt: isoTime(createdAt) ?? "",
    expiresAt: isoTime(expiresAt),
    kind: (kind || (parentId ? "browser" : "issued")) as Token["kind"],
    session: sessionId || null,
    readOnly,
    terminal: terminal || null,
    parentId: parentId || null,
    makerId: makerId || null,
  };
}
