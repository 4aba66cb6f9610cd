// The SDK in a browser.

import { Client } from "./client.js";
import { browserWire } from "./transport/browser-transport.js";

export * from "./api.js";

/** A client of the control plane at `url`, which must be the page's own origin. It connects on first use. */
export function connect({ url, token }: { url: string; token: string }): Client {
  return new Client(browserWire(url, token.trim()));
}
