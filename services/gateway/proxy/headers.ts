// The headers that the gateway passes on: all but those about one connection, with secrets in place of placeholders.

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

/** A value without a placeholder comes back as it is, byte for byte. */
export function swapPlaceholders(value: string, swaps: Swap[]): string {
  const [, scheme, encoded] = /^(basic +)([a-z0-9+/]+=*)$/i.exec(value) ?? [];
  if (encoded === undefined) return replaceAll(value, swaps);
  const credentials = Buffer.from(encoded, "base64").toString("latin1");
  const swapped = replaceAll(credentials, swaps);
  // The secret itself may be encoded credentials, with its placeholder straight after the word Basic.
  return swapped === credentials
    ? replaceAll(value, swaps)
    : scheme + Buffer.from(swapped, "latin1").toString("base64");
}

function replaceAll(text: string, swaps: Swap[]): string {
  let result = text;
  // With a string in place of the function, a $& in the value would be expanded.
  for (const { placeholder, value } of swaps) result = result.replaceAll(placeholder, () => value);
  return result;
}

/** The first line and the headers of a request or a response, as they are sent. */
export function formatHead(firstLine: string, headers: Header[]): Buffer {
  const lines = [firstLine, ...headers.map(([name, value]) => `${name}: ${value}`)];
  return Buffer.from(`${lines.join("\r\n")}\r\n\r\n`, "latin1");
}
