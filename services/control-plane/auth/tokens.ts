// Makes, checks and revokes bearer tokens.
import { NetclodeError } from "#lib/base/errors.js";
import type { Logger } from "#lib/host/logger.js";
import type { Records } from "#lib/records/records.js";
import { Action } from "#proto/netclode/v1/access_pb.js";
import type { RecordStore } from "../backends/records.js";
import { isAllowed } from "./permissions.js";
import type { Principal } from "./principal.js";
import { tokenEnded } from "./token-ended.js";
import { ancestorsOf, hasExpired, validTokens } from "./token-family.js";
import { type IssuedToken, TokenIssuer } from "./token-issuer.js";
import { TOKEN_RECORDS, type TokenRecord } from "./token-record.js";
import { scopeFor, type TokenRequest } from "./token-request.js";
import { idOf, isTokenOf, newToken, recordOf } from "./token-text.js";
import { checkUserName } from "./user-name.js";

const ID_FORM = /^[a-z0-9]{12}$/;
const FIRST_USER = "admin";
/** Long enough to find the phone and scan the code. */
const SIGN_IN_CODE_MS = 5 * 60_000;
const BROWSER_TOKEN_MS = 90 * 86_400_000;

export class Tokens {
  private readonly issuer: TokenIssuer;

  private constructor(
    private readonly store: RecordStore,
    private readonly records: Records<TokenRecord>,
    private readonly log: Logger,
  ) {
    this.issuer = new TokenIssuer(records);
  }

  static async open(store: RecordStore, log: Logger): Promise<Tokens> {
    const tokens = new Tokens(store, await store.open(TOKEN_RECORDS), log);
    await tokens.ensureFirstToken();
    return tokens;
  }

  async authenticate(token: string, kind: TokenRecord["kind"]): Promise<TokenRecord> {
    const id = idOf(token);
    const found = id === undefined ? undefined : await this.records.find(id);
    const record = found?.kind === kind && isTokenOf(found, token) ? found : undefined;
    if (record && !hasExpired(record) && (await this.hasAncestors(record))) return record;
    if (kind === "sign-in-code") {
      throw new NetclodeError(
        "unauthenticated",
        "This sign-in link was revoked, has expired or was used already. Run `netclode web` for a new one.",
      );
    }
    if (token) throw tokenEnded(record && hasExpired(record) ? "has expired" : "is wrong or was revoked", record);
    throw new NetclodeError("unauthenticated", "The call has no token. Send one as `Authorization: Bearer TOKEN`.");
  }

  /** The record of a genuine token, even if it has expired. It says who was refused, and allows nothing. */
  recognize(token: string): TokenRecord | undefined {
    const record = this.records.get(idOf(token) ?? "");
    return record && isTokenOf(record, token) ? record : undefined;
  }

  /** The token with this id, unless it was revoked or has expired. The caller must have other proof of who holds it. */
  async findValid(id: string): Promise<TokenRecord | undefined> {
    const record = ID_FORM.test(id) ? await this.records.find(id) : undefined;
    const isValid = record?.kind === "token" && !hasExpired(record) && (await this.hasAncestors(record));
    return isValid ? record : undefined;
  }

  watchRevocations(listener: (id: string) => void): () => void {
    return this.records.watch((id, record) => {
      if (!record) listener(id);
    });
  }

  /** An admin's token stands alone. Anyone else's descends from the one that they call with. */
  async create(caller: Principal, request: TokenRequest): Promise<IssuedToken> {
    const user = checkUserName(request.user);
    const { admin, lifetimeMs } = request;
    const scope = scopeFor(caller, { ...request, user });
    const issued = caller.isAdmin
      ? await this.issuer.issue({
          kind: "token",
          user,
          admin,
          scope,
          expiresAt: lifetimeMs ? Date.now() + lifetimeMs : undefined,
        })
      : await this.issuer.issueChild(familyOf(caller.token), {
          kind: "token",
          madeFor: "program",
          scope,
          lifetimeMs: lifetimeMs || Number.POSITIVE_INFINITY,
        });
    this.log.info({ tokenId: issued.record.id, user, admin, by: caller.user }, "token created");
    return issued;
  }

  createLink(maker: TokenRecord, sessionId: string, terminal: string, lifetimeMs: number): Promise<IssuedToken> {
    const scope = { sessionId, terminal, isReadOnly: true, isGranted: true };
    return this.issuer.issueChild(familyOf(maker), { kind: "token", madeFor: "link", scope, lifetimeMs });
  }

  /** For someone whom the identity provider has vouched for. */
  createForSignOn(user: string, admin: boolean, lifetimeMs: number): Promise<IssuedToken> {
    return this.issuer.issueSignOn(user, admin, lifetimeMs);
  }

  /** Every token that works, oldest first. */
  all(): TokenRecord[] {
    return validTokens(this.records.list()).filter(({ kind }) => kind === "token");
  }

  list(caller: Principal): TokenRecord[] {
    return this.all().filter((record) => mayManage(caller, record));
  }

  /** Takes an id as the user typed it, or the whole token. Returns what it has revoked. */
  async revoke(caller: Principal, typedId: string): Promise<TokenRecord> {
    const typed = typedId.trim().toLowerCase();
    const id = idOf(typed) ?? typed;
    const record = ID_FORM.test(id) ? await this.records.find(id) : undefined;
    if (!record || !mayManage(caller, record)) {
      if (caller.isAdmin) throw new NetclodeError("not-found", "No token has that id. See `netclode tokens list`.");
      throw new NetclodeError(
        "forbidden",
        "None of your own tokens has that id, and only an admin may revoke others. See `netclode tokens list`.",
      );
    }
    await this.remove(id);
    this.log.info({ tokenId: id, user: record.user, by: caller.user }, "token revoked");
    return record;
  }

  /**
   * Ends a token and whatever was made with it, at any depth.
   * Removing the first admin token replaces it, so that the operator is never locked out.
   */
  async remove(id: string): Promise<void> {
    const isFirst = idOf((await this.store.keepFirstToken(newToken())).trim()) === id;
    if (isFirst) await this.store.dropFirstToken();
    await this.records.remove(id);
    if (isFirst) await this.ensureFirstToken();
    // This only tidies up. The descendants stopped working as soon as their ancestor was removed.
    await this.issuer.removeAll(this.records.list().filter((other) => ancestorsOf(other).includes(id)));
  }

  createSignInCode(token: TokenRecord): Promise<IssuedToken> {
    return this.issuer.issueChild(familyOf(token), { kind: "sign-in-code", lifetimeMs: SIGN_IN_CODE_MS });
  }

  async redeemSignInCode(code: TokenRecord): Promise<IssuedToken> {
    if (!(await this.records.remove(code.id))) {
      throw new NetclodeError(
        "unauthenticated",
        "This sign-in link was used already. Run `netclode web` for a new one.",
      );
    }
    const issued = await this.issuer.issueChild(ancestorsOf(code), { kind: "token", lifetimeMs: BROWSER_TOKEN_MS });
    this.log.info({ tokenId: issued.record.id, user: code.user }, "browser signed in");
    return issued;
  }

  private async hasAncestors(record: TokenRecord): Promise<boolean> {
    for (const id of ancestorsOf(record)) if (!(await this.records.find(id))) return false;
    return true;
  }

  private async ensureFirstToken(): Promise<void> {
    let secret = (await this.store.keepFirstToken(newToken())).trim();
    if (!idOf(secret)) {
      this.log.warn("the stored admin token is damaged, and is replaced");
      await this.store.dropFirstToken();
      secret = await this.store.keepFirstToken(newToken());
    }
    const record = recordOf(secret, { kind: "token", user: FIRST_USER, admin: true });
    if (!(await this.records.find(record.id))) await this.records.add(record);
  }
}

/** The ancestors of whatever `maker` makes. */
function familyOf(maker: TokenRecord): string[] {
  return [...ancestorsOf(maker), maker.id];
}

function mayManage(caller: Principal, token: TokenRecord): boolean {
  return isAllowed(caller, Action.MANAGE_TOKENS, { token });
}
