// A token as its holder has it, `ncl_ID_SECRET`, and the hash that is stored in its place.
import { createHash, randomBytes, timingSafeEqual } from "node:crypto";
import { randomId } from "#lib/host/random-id.js";
import type { TokenRecord, TokenScope } from "./token-record.js";

const TOKEN_FORM = /^ncl_([a-z0-9]{12})_[0-9a-f]{64}$/;

/** What a new token is to allow. */
export type Grant = Omit<TokenRecord, "id" | "hash" | "createdAt">;

export function newToken(): string {
  return `ncl_${randomId()}_${randomBytes(32).toString("hex")}`;
}

/** Undefined if the text does not have the form of a token. */
export function idOf(token: string): string | undefined {
  return TOKEN_FORM.exec(token)?.[1];
}

export function recordOf(token: string, grant: Grant): TokenRecord {
  return { id: idOf(token) ?? "", hash: hashOf(token, grant.scope), createdAt: Date.now(), ...grant };
}

export function isTokenOf({ hash, scope }: TokenRecord, token: string): boolean {
  const given = hashOf(token, scope);
  return hash.length === given.length && timingSafeEqual(Buffer.from(hash, "latin1"), Buffer.from(given, "latin1"));
}

/** Equal for equal scopes, and empty for none. It is part of stored hashes, so it must never change. */
export function scopeText(scope: TokenScope | undefined): string {
  if (!scope) return "";
  return JSON.stringify([scope.sessionId ?? "", scope.isReadOnly, scope.terminal ?? "", scope.isGranted]);
}

/** The scope is hashed too, so that a release that knows no scopes refuses the token instead of ignoring its scope. */
function hashOf(token: string, scope: TokenScope | undefined): string {
  return createHash("sha256").update(token).update(scopeText(scope)).digest("hex");
}
