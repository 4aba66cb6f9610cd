// The settings of single sign-on, from NETCLODE_OIDC_* variables. docs/teams.md describes each.
import * as v from "valibot";
import { NetclodeError } from "#lib/base/errors.js";
import { parseDurationMs } from "#lib/base/units.js";
import { itemsOf, oneOf, parsedWith } from "#lib/host/settings.js";
import { isLoopback } from "#lib/urls/listen-address.js";
import { checkUserName } from "../auth/user-name.js";

function wordsOf(text: string): string[] {
  return itemsOf(text.replace(/\s/g, ","));
}

function parseIssuer(text: string): URL {
  if (!/^https?:\/\//i.test(text) || !URL.canParse(text)) throw new Error(`"${text}" is not an https URL.`);
  // With such a URL, the library would believe whatever issuer the document names.
  if (text.includes("/.well-known/"))
    throw new Error("give the issuer's own URL, without /.well-known/ and what follows.");
  return new URL(text);
}

function parseDomain(word: string): string {
  const domain = word.toLowerCase().replace(/^@/, "");
  if (/^(\*|([^\s@*]+@)?[a-z0-9.-]+)$/.test(domain)) return domain;
  throw new Error(`"${word}" is not a domain, an e-mail address or *. A domain does not cover its subdomains.`);
}

/** By subject. */
function parseUsers(text: string): Map<string, string> {
  const pairs = itemsOf(text).map((item): [string, string] => {
    const [, user, subject] = /^([^=]+)=\s*(.+)$/.exec(item) ?? [];
    if (!user || !subject) throw new Error(`"${item}" is not USER=SUBJECT.`);
    return [subject, checkUserName(user)];
  });
  if (new Map(pairs).size < pairs.length) throw new Error("it gives one subject twice.");
  return new Map(pairs);
}

function parseLifetime(text: string): number {
  const ms = parseDurationMs(text);
  if (ms < 1000) throw new Error("a sign-on must expire. Give a time such as 12h or 7d.");
  return ms;
}

export const SIGN_ON_ENTRIES = {
  NETCLODE_OIDC_ISSUER: v.optional(parsedWith(parseIssuer)),
  NETCLODE_OIDC_CLIENT_ID: v.optional(v.string()),
  NETCLODE_OIDC_CLIENT_SECRET: v.optional(v.string()),
  NETCLODE_OIDC_CLIENT_AUTH: v.optional(oneOf("basic", "post"), "basic"),
  NETCLODE_OIDC_SCOPES: v.optional(parsedWith(wordsOf), "email profile"),
  NETCLODE_OIDC_GROUPS_CLAIM: v.optional(v.string(), "groups"),
  NETCLODE_OIDC_DOMAINS: v.optional(
    parsedWith((text) => wordsOf(text).map(parseDomain)),
    "",
  ),
  NETCLODE_OIDC_GROUPS: v.optional(parsedWith(itemsOf), ""),
  NETCLODE_OIDC_ADMIN_GROUPS: v.optional(parsedWith(itemsOf), ""),
  NETCLODE_OIDC_ADMINS: v.optional(
    parsedWith((text) => wordsOf(text).map(checkUserName)),
    "",
  ),
  NETCLODE_OIDC_USERS: v.optional(parsedWith(parseUsers), ""),
  NETCLODE_OIDC_TOKEN_LIFETIME: v.optional(parsedWith(parseLifetime), "7d"),
  NETCLODE_OIDC_ALLOW_HTTP: v.optional(oneOf("on", "off"), "off"),
};

type Given = v.InferOutput<v.ObjectSchema<typeof SIGN_ON_ENTRIES, undefined>>;

export interface SignOnSettings extends Given {
  NETCLODE_OIDC_ISSUER: URL;
  NETCLODE_OIDC_CLIENT_ID: string;
  /** The page's address. It ends with a slash. */
  pageUrl: URL;
}

/** Undefined if there is no single sign-on. Throws if it is only half set up. */
export function signOnSettingsOf(given: Given & { NETCLODE_PUBLIC_URL?: URL | undefined }): SignOnSettings | undefined {
  const { NETCLODE_OIDC_ISSUER: issuer, NETCLODE_OIDC_CLIENT_ID: clientId, NETCLODE_PUBLIC_URL: publicUrl } = given;
  if (!issuer && !clientId) return undefined;
  if (!issuer || !clientId) refuse("Set both NETCLODE_OIDC_ISSUER and NETCLODE_OIDC_CLIENT_ID, or neither.");
  if (!publicUrl) refuse("Single sign-on needs NETCLODE_PUBLIC_URL, to which the provider sends browsers back.");
  if (issuer.protocol === "http:" && !isLoopback(issuer.hostname) && given.NETCLODE_OIDC_ALLOW_HTTP === "off") {
    refuse("NETCLODE_OIDC_ISSUER must be an https URL. For a test, set NETCLODE_OIDC_ALLOW_HTTP=on.");
  }
  const { NETCLODE_OIDC_DOMAINS, NETCLODE_OIDC_GROUPS, NETCLODE_OIDC_ADMIN_GROUPS, NETCLODE_OIDC_ADMINS } = given;
  const allowed = [NETCLODE_OIDC_DOMAINS, NETCLODE_OIDC_GROUPS, NETCLODE_OIDC_ADMIN_GROUPS, NETCLODE_OIDC_ADMINS];
  if (allowed.flat().length + given.NETCLODE_OIDC_USERS.size === 0) {
    refuse(
      "Say who may sign in, with NETCLODE_OIDC_DOMAINS or NETCLODE_OIDC_GROUPS. The domain * lets in everyone whom the provider knows.",
    );
  }
  const pageUrl = new URL(publicUrl.pathname.replace(/\/*$/, "/"), publicUrl.origin);
  return { ...given, NETCLODE_OIDC_ISSUER: issuer, NETCLODE_OIDC_CLIENT_ID: clientId, pageUrl };
}

function refuse(message: string): never {
  throw new NetclodeError("invalid", message);
}
