// The steps of a single sign-on. A client begins with a secret verifier, a browser goes to the provider and comes back,
// and the client trades its verifier for a token. Nothing is stored until the provider has vouched for someone.
import { createHash, randomBytes } from "node:crypto";
import { NetclodeError } from "#lib/base/errors.js";
import type { IssuedToken } from "../auth/token-issuer.js";
import type { Tokens } from "../auth/tokens.js";
import type { RecordStore } from "../backends/records.js";
import { type Account, Approvals } from "./approvals.js";
import { Identities } from "./identities.js";
import { isAdmin, type Person, personOf, requireAdmitted } from "./person.js";
import { type Checks, Provider } from "./provider.js";
import { Seals } from "./seals.js";
import type { SignOnSettings } from "./settings.js";
import { codeFor } from "./typed-code.js";

/** How the client that began hears that the user has signed in. A challenge is the digest of its verifier. */
export type Waiter =
  | { kind: "page"; challenge: string }
  | { kind: "loopback"; challenge: string; port: number }
  | { kind: "code"; code: string };

export interface SignOnParts {
  settings: SignOnSettings;
  records: RecordStore;
  tokens: Tokens;
  /** Whether a name has anything that a newcomer must not inherit. */
  isNameInUse(user: string): Promise<boolean>;
}

export class SignOn {
  readonly settings: SignOnSettings;
  readonly seals: Seals;
  private readonly provider: Provider;

  private constructor(
    private readonly parts: SignOnParts,
    private readonly identities: Identities,
    private readonly approvals: Approvals,
  ) {
    this.settings = parts.settings;
    this.seals = new Seals(parts.records.masterKey);
    this.provider = new Provider(parts.settings);
  }

  /** This does not ask the provider, so that a control plane starts while that is down. */
  static async open(parts: SignOnParts): Promise<SignOn> {
    const { records, settings, isNameInUse } = parts;
    const identities = await Identities.open(records, settings.NETCLODE_OIDC_USERS, isNameInUse);
    return new SignOn(parts, identities, await Approvals.open(records));
  }

  async begin(verifier: string, port: number): Promise<{ url: string; state: string; codeUrl: string; code: string }> {
    const challenge = challengeOf(verifier);
    await this.provider.requireAnswer();
    const { pageUrl } = this.settings;
    return {
      url: new URL(`sign-in/start?challenge=${challenge}&port=${port}`, pageUrl).href,
      state: challenge,
      codeUrl: new URL("sign-in", pageUrl).href,
      code: codeFor(this.seals, challenge),
    };
  }

  /** Where to send the browser. It must keep `state` until it is back. */
  async leave(): Promise<{ url: URL; state: string }> {
    const state = randomBytes(24).toString("base64url");
    return { url: await this.provider.authorizationUrl(this.checksFor(state)), state };
  }

  /** Whom the provider vouches for. `query` is what the browser has brought back. */
  async identify(query: URLSearchParams, state: string): Promise<Person> {
    const claims = await this.provider.claimsFor(query, this.checksFor(state));
    return personOf(claims, this.settings.NETCLODE_OIDC_GROUPS_CLAIM);
  }

  /** Throws unless the operator lets the person in. */
  async admit(person: Person): Promise<Account> {
    requireAdmitted(person, this.identities.find(person), this.settings);
    const user = await this.identities.findOrAdd(person);
    // An admin's address has let them this far, but its name may have been taken.
    requireAdmitted(person, user, this.settings);
    return { user, admin: isAdmin(person, user, this.settings) };
  }

  /** Lets the client fetch a token. Returns the grant, which the browser brings to a client that waits for no code. */
  async approve(waiter: Waiter, account: Account): Promise<string> {
    const grant = randomBytes(32).toString("base64url");
    await this.approvals.add(waiter.kind === "code" ? waiter.code : `${waiter.challenge} ${grant}`, account);
    return grant;
  }

  /** Without a grant, this resolves to undefined until the code has been typed. */
  async finish(verifier: string, grant: string): Promise<IssuedToken | undefined> {
    const challenge = challengeOf(verifier);
    const account = await this.approvals.take(grant ? `${challenge} ${grant}` : codeFor(this.seals, challenge));
    if (account)
      return this.parts.tokens.createForSignOn(account.user, account.admin, this.settings.NETCLODE_OIDC_TOKEN_LIFETIME);
    if (!grant) return undefined;
    throw new NetclodeError(
      "unauthenticated",
      "This sign-in has expired, was used already, or began somewhere else. Start again.",
    );
  }

  private checksFor(state: string): Checks {
    const derive = (purpose: string): string => this.seals.derive(purpose, state).toString("base64url");
    return { state, nonce: derive("nonce"), codeVerifier: derive("verifier") };
  }
}

function challengeOf(verifier: string): string {
  if (/^[\w-]{32,128}$/.test(verifier)) return createHash("sha256").update(verifier).digest("base64url");
  throw new NetclodeError("invalid", "A verifier must be 32 to 128 random letters, digits, dashes and underscores.");
}
