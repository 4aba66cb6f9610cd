// Who made whom. A token makes links, a link signs a browser in, and that browser can make links of its own.
import type { TokenRecord } from "../backends/sandboxes.js";

/** The ids of the tokens that `token` came from, and ends with. */
export function ancestorsOf({ parentId, madeBy = [] }: TokenRecord): string[] {
  return parentId === undefined ? [] : [parentId, ...madeBy];
}

export function isBrowser({ kind, parentId }: TokenRecord): boolean {
  return kind === "token" && parentId !== undefined;
}

export function hasExpired({ expiresAt }: TokenRecord): boolean {
  return expiresAt !== undefined && expiresAt <= Date.now();
}

/** Those of `all` that have not expired, and have lost no ancestor. Oldest first. */
export function living(all: TokenRecord[]): TokenRecord[] {
  const ids = new Set(all.map(({ id }) => id));
  return all
    .filter((token) => !hasExpired(token) && ancestorsOf(token).every((id) => ids.has(id)))
    .sort((a, b) => a.createdAt - b.createdAt);
}

/** Those of `siblings` that can go without taking another of them along, or a browser in `needed`. */
export function dispensable(siblings: TokenRecord[], needed: string[]): TokenRecord[] {
  const makers = new Set([...needed, ...siblings.flatMap(ancestorsOf)]);
  return siblings.filter(({ id }) => !makers.has(id));
}
