// How tokens descend from each other. A token can make a sign-in code, which is traded for a browser's token. It can
// also make links, and tokens for programs. A token and all that descend from it are a family.
import type { TokenRecord } from "./token-record.js";

/** The ids of the tokens that this one descends from. Revoking any of them revokes this one too. */
export function ancestorsOf({ parentId, madeBy = [] }: TokenRecord): string[] {
  return parentId === undefined ? [] : [parentId, ...madeBy];
}

export function isRevokedBy(token: TokenRecord, revokedId: string): boolean {
  return token.id === revokedId || ancestorsOf(token).includes(revokedId);
}

export function isBrowser({ kind, parentId, madeFor }: TokenRecord): boolean {
  return kind === "token" && parentId !== undefined && madeFor === undefined;
}

export function hasExpired({ expiresAt }: TokenRecord): boolean {
  return expiresAt !== undefined && expiresAt <= Date.now();
}

/** Those of `all` that have not expired, and have lost no ancestor. Oldest first. */
export function validTokens(all: TokenRecord[]): TokenRecord[] {
  const ids = new Set(all.map(({ id }) => id));
  return all
    .filter((token) => !hasExpired(token) && ancestorsOf(token).every((id) => ids.has(id)))
    .sort((a, b) => a.createdAt - b.createdAt);
}

/** Those of `candidates` that are neither an ancestor of any of `all`, nor listed in `needed`. */
export function withoutDescendants(candidates: TokenRecord[], all: TokenRecord[], needed: string[]): TokenRecord[] {
  const makers = new Set([...needed, ...all.flatMap(ancestorsOf)]);
  return candidates.filter(({ id }) => !makers.has(id));
}
