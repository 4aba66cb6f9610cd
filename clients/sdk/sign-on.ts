// The calls of a single sign-on. They need no token.
import { hasReason } from "#lib/base/errors.js";
import { SignOnService } from "#proto/netclode/v1/sign_on_pb.js";
import { type NewToken, toToken } from "./tokens.js";
import { type CallOptions, type Rpc, randomId } from "./transport/rpc.js";

const { method } = SignOnService;

export interface SignOnProvider {
  /** The provider's host name. */
  provider: string;
  /** The page to which a browser returns. */
  pageUrl: string;
}

export interface BegunSignOn {
  /** A secret, for `finish`. */
  verifier: string;
  /** Where to send a browser on this machine. */
  url: string;
  /** What that browser brings to the loopback port as `state`. */
  state: string;
  /** Where a browser on any machine can go instead, for the user to type `code`. */
  codeUrl: string;
  code: string;
}

export interface BeginSignOnOptions extends CallOptions {
  /** The port of 127.0.0.1 to which the browser brings `grant` or `error`. Default: it goes to PAGE/#grant=GRANT. */
  loopbackPort?: number | undefined;
}

/** Gets a token through the operator's identity provider. In Node, the function `signOn` takes all these steps. */
export class SignOn {
  /** @internal */
  constructor(private readonly rpc: Rpc) {}

  /** Resolves to null if the control plane has no single sign-on. */
  async describe(options?: CallOptions): Promise<SignOnProvider | null> {
    try {
      const { provider, pageUrl } = await this.rpc.callRetrying(method.describeSignOn, {}, options);
      return provider ? { provider, pageUrl } : null;
    } catch (error) {
      if (hasReason(error, "unsupported")) return null;
      throw error;
    }
  }

  /** Says where the user is to go. It fails if the provider does not answer. */
  async begin({ loopbackPort, signal }: BeginSignOnOptions = {}): Promise<BegunSignOn> {
    const verifier = randomId() + randomId();
    const { url, state, codeUrl, code } = await this.rpc.callRetrying(
      method.beginSignOn,
      { verifier, loopbackPort },
      { signal },
    );
    return { verifier, url, state, codeUrl, code };
  }

  /** Returns the token, once. With an empty `grant`, it resolves to null until the user has typed the code. */
  async finish(verifier: string, grant: string, options?: CallOptions): Promise<NewToken | null> {
    const { token, secret } = await this.rpc.callRetrying(method.finishSignOn, { verifier, grant }, options);
    return token ? { ...toToken(token), secret } : null;
  }
}
