// Reads a target's URL as people type it, and shortens one for showing. No error here quotes a URL's secret parts.
import { NetclodeError } from "#lib/base/errors.js";
import { isLoopback } from "#lib/urls/listen-address.js";
import type { Target } from "./target-record.js";

const MAX_URL_LENGTH = 2048;
/** A hidden part of this length can spare its last four characters, which tell two URLs of one service apart. */
const LONG_SECRET_LENGTH = 20;

export function parseTargetUrl(typed: string, format: Target["format"]): URL {
  const text = typed.trim().replace(/^["'<“‘](.*)["'>”’]$/s, "$1");
  if (text.length > MAX_URL_LENGTH) throw tooLong();
  if (!/^https?:\/\//i.test(text)) throw invalid("The URL must start with https:// or http://.");
  if (/[\s\p{Cc}]/u.test(text)) throw invalid("The URL holds a space or a control character. Write a space as %20.");
  const hasHost = /^https?:\/\/[^/\\]/i.test(text);
  if (!hasHost || !URL.canParse(text)) throw invalid("The URL's host or port is missing or malformed.");

  const url = new URL(text);
  url.hash = "";
  if (url.href.length > MAX_URL_LENGTH) throw tooLong();
  if (url.port === "0") throw invalid("The URL's port must be between 1 and 65535.");
  try {
    decodeURIComponent(`${url.username}:${url.password}`);
  } catch {
    throw invalid("The URL's user name or password holds a stray %. Write it as %25.");
  }
  if (format === "ntfy" && url.pathname === "/") {
    throw invalid("An ntfy URL must end with its topic, as in https://ntfy.sh/TOPIC.");
  }
  if (format === "push" && url.protocol !== "https:" && !isLoopback(url.hostname)) {
    throw invalid("A push endpoint must start with https://.");
  }
  return url;
}

/**
 * Keeps the origin, and the short plain words with which the path starts. An ntfy topic is a password, however plain.
 */
export function shownUrl({ url, format }: Pick<Target, "url" | "format">): string {
  const { origin, pathname, search } = new URL(url);
  const words = format === "ntfy" ? "" : (/^(\/[a-z]{1,10}(?=\/|$))*/.exec(pathname)?.[0] ?? "");
  const hidden = pathname.slice(words.length) + search;
  if (hidden.length <= 1) return origin + words + hidden;
  const ending = hidden.length >= LONG_SECRET_LENGTH ? hidden.slice(-4) : "";
  return `${origin}${words}${hidden[0]}…${ending}`;
}

function invalid(message: string): NetclodeError {
  return new NetclodeError("invalid", message);
}

function tooLong(): NetclodeError {
  return new NetclodeError("limit", `The URL is longer than ${MAX_URL_LENGTH} characters, which is the limit.`);
}
