// Reads a URL and a token as people type them.
import { NetclodeError } from "#lib/base/errors.js";
import { printable } from "#lib/base/printable.js";
import { isIpAddress, isLoopback } from "#lib/urls/listen-address.js";

/**
 * If the scheme is left out, the ports 443 and 8443 mean https, and the port 80 means http. Otherwise a public name
 * means https, while an IP address or a private name, which no certificate could cover, means http.
 */
export function normalizeUrl(typed: string): string {
  const text = typed.trim();
  const hasScheme = text.includes("://");
  const spelled = hasScheme ? text : `http://${text}`;
  const url = URL.canParse(spelled) ? new URL(spelled) : undefined;
  if (url?.username || url?.password) {
    throw new NetclodeError("invalid", "A control plane's URL takes no user or password. Use a token instead.");
  }
  if (!url || !/^https?:$/.test(url.protocol)) {
    throw new NetclodeError(
      "invalid",
      `"${printable(text, 100)}" is not a URL. Write it like https://netclode.example.com.`,
    );
  }
  const { hostname, port } = url;
  const isPrivate = isLoopback(hostname) || isIpAddress(hostname) || /^[^.]+$|\.svc$|\.local$/.test(hostname);
  // A parsed http URL leaves out the port 80, so that is looked for in the text.
  const hasPort80 = /^[^/]*:80(\/|$)/.test(text);
  const isSecure = port === "443" || port === "8443" || (!isPrivate && !hasPort80);
  const { origin, pathname } = !hasScheme && isSecure ? new URL(`https://${text}`) : url;
  return origin + pathname.replace(/\/+$/, "");
}

export function normalizeToken(typed: string): string {
  const token = typed.trim();
  if (/^[\x21-\x7e]{1,512}$/.test(token)) return token;
  const fault = token ? "The token holds spaces or other characters that no token has." : "The token is empty.";
  throw new NetclodeError("unauthenticated", `${fault} An admin makes one with \`netclode tokens create\`.`);
}
