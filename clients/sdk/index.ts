// The SDK in a browser.

import { Client } from "./client.js";
import { browserTransport } from "./transport/browser-transport.js";

export * from "./api.js";

/** Returns a client of the control plane at `url`, which must be the page's own origin. It connects on first use. */
export function connect({ url, token }: { url: string; token: string }): Client {
  return new Client(browserTransport(url, token.trim()));
}
