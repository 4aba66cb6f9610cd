// The headers that the gateway passes on: all but those about one connection, with secrets in place of placeholders.
import { NetclodeError } from "#lib/base/errors.js";

/** A placeholder is shorter than most values, so a request could otherwise grow far past its limit. */
const MAX_SWAPS = 16;
/** These are between the client and the gateway, or between the gateway and the host. */
const HOP_HEADERS = ["connection", "keep-alive", "proxy-connection", "proxy-authorization", "expect"];

export interface Swap {
  placeholder: string;
  value: string;
}

export type Header = [name: string, value: string];

/** Takes Node's `rawHeaders`, so that the names keep their order and letter case. */
export function pairsOf(raw: string[]): Header[] {
  const headers: Header[] = [];
  for (let at = 0; at < raw.length; at += 2) headers.push([raw[at] ?? "", raw[at + 1] ?? ""]);
  return headers;
}

export function endToEndHeaders(raw: string[]): Header[] {
  return without(pairsOf(raw), ...HOP_HEADERS);
}

/** `names` are in lower case. */
export function without(headers: Header[], ...names: string[]): Header[] {
  return headers.filter(([name]) => !names.includes(name.toLowerCase()));
}

/** A header without a placeholder comes back as it is, byte for byte. `count` is how many were swapped. */
export function swapPlaceholders(headers: Header[], swaps: Swap[]): { headers: Header[]; count: number } {
  if (swaps.length === 0) return { headers, count: 0 };
  // One pass finds them all, so a value is never searched. Placeholders have only letters, digits, - and _.
  const placeholders = new RegExp(swaps.map(({ placeholder }) => placeholder).join("|"), "g");
  let count = 0;
  const swapIn = (text: string): string =>
    text.replace(placeholders, (found) => {
      count++;
      if (count > MAX_SWAPS) throw new NetclodeError("invalid", `A request may have ${MAX_SWAPS} placeholders.`);
      return swaps.find(({ placeholder }) => placeholder === found)?.value ?? found;
    });
  const swapped = headers.map(([name, value]): Header => [name, swapInCredentials(value, swapIn) ?? swapIn(value)]);
  return { headers: swapped, count };
}

/** Undefined unless the value is Basic credentials that hold a placeholder once they are decoded. */
function swapInCredentials(value: string, swapIn: (text: string) => string): string | undefined {
  const [, scheme = "", encoded = ""] = /^(basic +)([a-z0-9+/]+=*)$/i.exec(value) ?? [];
  const credentials = Buffer.from(encoded, "base64").toString("latin1");
  const swapped = swapIn(credentials);
  return swapped === credentials ? undefined : scheme + Buffer.from(swapped, "latin1").toString("base64");
}

/** The first line and the headers of a request or a response, as they are sent. */
export function formatHead(firstLine: string, headers: Header[]): Buffer {
  const lines = [firstLine, ...headers.map(([name, value]) => `${name}: ${value}`)];
  return Buffer.from(`${lines.join("\r\n")}\r\n\r\n`, "latin1");
}
