// Stores new tokens, and keeps their number within bounds.
import { NetclodeError } from "#lib/base/errors.js";
import type { Records } from "#lib/records/records.js";
import { tokenEnded } from "./token-ended.js";
import { hasExpired, validTokens, withoutDescendants } from "./token-family.js";
import type { TokenRecord } from "./token-record.js";
import { type Grant, newToken, recordOf, scopeText } from "./token-text.js";

const MAX_TOKENS = 10_000;
/** Browsers, sign-in codes, links and tokens for programs together. */
const MAX_MADE_PER_USER = 500;
/** How many browsers of one scope may descend from one token, at any depth. The same number holds for unused codes. */
const MAX_BROWSERS = 32;
const MAX_DEPTH = 32;
const MAX_SIGN_ONS_PER_USER = 64;

export interface IssuedToken {
  record: TokenRecord;
  secret: string;
}

/** A token that is made with another. Whatever is unset here is as in its maker. */
export interface Child extends Pick<Grant, "kind" | "madeFor" | "scope"> {
  lifetimeMs: number;
}

export class TokenIssuer {
  constructor(private readonly records: Records<TokenRecord>) {}

  async issue(grant: Grant): Promise<IssuedToken> {
    // Only expired tokens are cleared out. One whose ancestor seems to be missing stays, because this replica may
    // just not have heard of that ancestor yet.
    await this.removeAll(this.records.list().filter(hasExpired));
    if (this.records.list().length >= MAX_TOKENS) {
      throw new NetclodeError("limit", `There are ${MAX_TOKENS} tokens, which is the limit. Revoke some first.`);
    }
    const secret = newToken();
    const record = recordOf(secret, grant);
    await this.records.add(record);
    return { record, secret };
  }

  async issueSignOn(user: string, admin: boolean, lifetimeMs: number): Promise<IssuedToken> {
    await this.makeRoom((other) => other.user === user && other.madeFor === "sign-on", MAX_SIGN_ONS_PER_USER, []);
    return this.issue({ kind: "token", madeFor: "sign-on", user, admin, expiresAt: Date.now() + lifetimeMs });
  }

  /** The last of `ancestors` is the maker. The child expires no later than that. */
  async issueChild(ancestors: string[], { kind, madeFor, lifetimeMs, ...child }: Child): Promise<IssuedToken> {
    const [parentId = "", ...madeBy] = ancestors;
    const maker = await this.records.find(madeBy.at(-1) ?? parentId);
    if (!maker) throw tokenEnded("was revoked");
    if (madeBy.length >= MAX_DEPTH) {
      throw new NetclodeError(
        "limit",
        `${MAX_DEPTH} browsers or tokens have made each other, one after another, which is the limit. ` +
          "Use an earlier one, as with `netclode web`.",
      );
    }
    const { user } = maker;
    const scope = child.scope ?? maker.scope;
    // Scopes are kept apart, so that a scoped token cannot sign its owner's browsers out.
    const isSibling = (other: TokenRecord): boolean =>
      other.parentId === parentId &&
      other.kind === kind &&
      !other.madeFor &&
      scopeText(other.scope) === scopeText(scope);
    if (!madeFor) await this.makeRoom(isSibling, MAX_BROWSERS, ancestors);
    this.requireRoom(user);
    const expiresAt = Math.min(Date.now() + lifetimeMs, maker.expiresAt ?? Number.POSITIVE_INFINITY);
    return this.issue({
      kind,
      user,
      admin: maker.admin && !scope,
      parentId,
      madeBy: madeBy.length > 0 ? madeBy : undefined,
      expiresAt: Number.isFinite(expiresAt) ? expiresAt : undefined,
      madeFor,
      scope,
    });
  }

  async removeAll(records: TokenRecord[]): Promise<void> {
    for (const { id } of records) await this.records.remove(id);
  }

  /**
   * If there are `max` siblings, this removes the oldest that has no descendants. Removing any other would end several
   * tokens to make room for one.
   */
  private async makeRoom(isSibling: (token: TokenRecord) => boolean, max: number, needed: string[]): Promise<void> {
    const all = validTokens(this.records.list());
    const siblings = all.filter(isSibling);
    const excess = Math.max(0, siblings.length + 1 - max);
    await this.removeAll(withoutDescendants(siblings, all, needed).slice(0, excess));
  }

  private requireRoom(user: string): void {
    const made = validTokens(this.records.list()).filter((token) => token.user === user && token.parentId);
    if (made.length < MAX_MADE_PER_USER) return;
    throw new NetclodeError(
      "limit",
      `You have made ${MAX_MADE_PER_USER} tokens and links, which is the limit. See \`netclode tokens list\`, and revoke some.`,
    );
  }
}
