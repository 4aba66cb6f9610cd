// Talks to the identity provider, by the code flow with PKCE. The library makes every check of its answers.
import * as oidc from "openid-client";
import { messageOf, NetclodeError } from "#lib/base/errors.js";
import { printable } from "#lib/base/printable.js";
import type { Claims } from "./person.js";
import type { SignOnSettings } from "./settings.js";

const TIMEOUT_SECONDS = 10;
/** The provider is asked at each sign-in, so that a user hears from netclode if it is down. This bounds how often. */
const DISCOVERY_CACHE_MS = 2_000;

/** What ties the provider's answer to one visit of one browser. */
export interface Checks {
  state: string;
  nonce: string;
  codeVerifier: string;
}

export class Provider {
  private discovery: Promise<oidc.Configuration> | undefined;
  private readonly callback: URL;

  constructor(private readonly settings: SignOnSettings) {
    this.callback = new URL("sign-in/callback", settings.pageUrl);
  }

  /** Throws unless the provider answers, as the issuer that the operator has named. */
  async requireAnswer(): Promise<void> {
    await this.configuration();
  }

  async authorizationUrl({ state, nonce, codeVerifier }: Checks): Promise<URL> {
    return oidc.buildAuthorizationUrl(await this.configuration(), {
      redirect_uri: this.callback.href,
      scope: [...new Set(["openid", ...this.settings.NETCLODE_OIDC_SCOPES])].join(" "),
      state,
      nonce,
      code_challenge: await oidc.calculatePKCECodeChallenge(codeVerifier),
      code_challenge_method: "S256",
    });
  }

  /** `query` is what the browser has brought back. */
  async claimsFor(query: URLSearchParams, { state, nonce, codeVerifier }: Checks): Promise<Claims> {
    const configuration = await this.configuration();
    try {
      const checks = { expectedState: state, expectedNonce: nonce, pkceCodeVerifier: codeVerifier };
      const answer = await oidc.authorizationCodeGrant(configuration, new URL(`?${query}`, this.callback), checks);
      // With a nonce to check, the library has insisted on an ID token.
      const claims = answer.claims() as oidc.IDToken;
      if (!this.lacksClaims(claims) || !configuration.serverMetadata().userinfo_endpoint) return claims;
      const more = await oidc.fetchUserInfo(configuration, answer.access_token, claims.sub);
      // An address and the mark that it is verified must come from the same answer.
      const { email, email_verified } = claims.email_verified === undefined && more.email ? more : claims;
      return { ...more, ...claims, email, email_verified };
    } catch (error) {
      throw this.explain(error);
    }
  }

  /** Many providers leave these out of the ID token, and tell them only when asked. */
  private lacksClaims(claims: Claims): boolean {
    const { NETCLODE_OIDC_GROUPS: groups, NETCLODE_OIDC_ADMIN_GROUPS: adminGroups } = this.settings;
    const needsGroups = groups.length + adminGroups.length > 0;
    return (
      claims.email_verified === undefined ||
      (needsGroups && claims[this.settings.NETCLODE_OIDC_GROUPS_CLAIM] === undefined)
    );
  }

  private configuration(): Promise<oidc.Configuration> {
    this.discovery ??= this.discover().finally(() => {
      setTimeout(() => {
        this.discovery = undefined;
      }, DISCOVERY_CACHE_MS).unref();
    });
    return this.discovery;
  }

  private async discover(): Promise<oidc.Configuration> {
    const {
      NETCLODE_OIDC_ISSUER: issuer,
      NETCLODE_OIDC_CLIENT_ID: clientId,
      NETCLODE_OIDC_CLIENT_SECRET: secret,
    } = this.settings;
    const withSecret =
      this.settings.NETCLODE_OIDC_CLIENT_AUTH === "post" ? oidc.ClientSecretPost : oidc.ClientSecretBasic;
    // The first of these has the ID token's signature checked, which the library otherwise leaves to TLS.
    const execute = [
      oidc.enableNonRepudiationChecks,
      ...(issuer.protocol === "http:" ? [oidc.allowInsecureRequests] : []),
    ];
    try {
      return await oidc.discovery(issuer, clientId, undefined, secret ? withSecret(secret) : oidc.None(), {
        execute,
        timeout: TIMEOUT_SECONDS,
      });
    } catch (error) {
      throw this.explain(error);
    }
  }

  private explain(error: unknown): NetclodeError {
    const provider = `The identity provider at ${this.settings.NETCLODE_OIDC_ISSUER.host}`;
    const refusal = (text: string): NetclodeError => new NetclodeError("unauthenticated", `${provider} ${text}`);
    if (error instanceof oidc.AuthorizationResponseError || error instanceof oidc.ResponseBodyError) {
      const said = [error.error, error.error_description].filter(Boolean).join(": ");
      return refusal(`has refused the sign-in (${printable(said, 300)}).`);
    }
    if (error instanceof oidc.WWWAuthenticateChallengeError) {
      return refusal("does not accept netclode's credentials. Ask the operator to check the client's id and secret.");
    }
    const { code, cause } = error as oidc.ClientError;
    const isDown = error instanceof TypeError || code === "OAUTH_TIMEOUT" || cause instanceof Response;
    const detail =
      cause instanceof Response ? `status ${cause.status}` : messageOf(cause instanceof Error ? cause : error);
    if (!isDown)
      return refusal(`gave an answer that netclode cannot accept: ${printable(detail, 300)}. Tell the operator.`);
    // This is not "unavailable", which clients would take for a control plane that is restarting.
    return new NetclodeError(
      "failed",
      `${provider} does not answer (${detail}). Those who are signed in can carry on. Try again later.`,
    );
  }
}
