// Reads what the provider says of a person, and decides whether they may sign in.
import { NetclodeError } from "#lib/base/errors.js";
import { printable } from "#lib/base/printable.js";
import type { SignOnSettings } from "./settings.js";

const GOOGLE = "https://accounts.google.com";

export interface Claims {
  iss: string;
  sub: string;
  [name: string]: unknown;
}

export interface Person {
  issuer: string;
  subject: string;
  /** In lower case. Unset unless the provider has verified it. */
  email: string | undefined;
  /** Whether the owner of the address's domain vouches for it. */
  belongsToDomain: boolean;
  /** What they call themselves, which proves nothing. */
  nickname: string;
  groups: string[];
}

export function personOf(claims: Claims, groupsClaim: string): Person {
  const email = typeof claims.email === "string" ? lowerAscii(claims.email.trim()) : undefined;
  // Amazon Cognito sends the mark as text.
  const isVerified = (claims.email_verified === true || claims.email_verified === "true") && email?.includes("@");
  const username = typeof claims.preferred_username === "string" ? claims.preferred_username : "";
  return {
    issuer: claims.iss,
    subject: claims.sub,
    email: isVerified ? email : undefined,
    // Anyone can make a private Google account with a company's address, and keep it after leaving the company.
    belongsToDomain: claims.iss !== GOOGLE || typeof claims.hd === "string",
    nickname: email || username,
    groups: [claims[groupsClaim]].flat().filter((group) => typeof group === "string"),
  };
}

/** `user` is their name, if they have one already. */
export function requireAdmitted(person: Person, user: string | undefined, settings: SignOnSettings): void {
  const { NETCLODE_OIDC_DOMAINS: domains, NETCLODE_OIDC_GROUPS: groups } = settings;
  const { email } = person;
  const domain = person.belongsToDomain ? email?.split("@").at(-1) : undefined;
  const isAdmitted =
    domains.some((allowed) => allowed === "*" || allowed === email || allowed === domain) ||
    isInAny(person, groups) ||
    isAdmin(person, user ?? email ?? "", settings) ||
    settings.NETCLODE_OIDC_USERS.has(person.subject);
  if (isAdmitted) return;
  const cause =
    email || domains.length === 0
      ? "It is in no domain or group that may sign in."
      : "The provider has not verified its e-mail address.";
  throw new NetclodeError(
    "forbidden",
    `The account ${printable(person.nickname || person.subject, 100)} may not use this netclode. ${cause} Ask the operator.`,
  );
}

/** Admins are listed by their user names, which stay with their identities whatever becomes of their addresses. */
export function isAdmin(person: Person, user: string, settings: SignOnSettings): boolean {
  return settings.NETCLODE_OIDC_ADMINS.includes(user) || isInAny(person, settings.NETCLODE_OIDC_ADMIN_GROUPS);
}

/** Letter case counts, since a provider may let anyone make a group that differs from another only by that. */
function isInAny({ groups }: Person, wanted: string[]): boolean {
  return groups.some((group) => wanted.includes(group));
}

/** `toLowerCase` would also turn the Kelvin sign into a k, and so one address into another. */
function lowerAscii(text: string): string {
  return text.replace(/[A-Z]/g, (letter) => letter.toLowerCase());
}
