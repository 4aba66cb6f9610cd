// The dispatcher that preload.ts loads at a program's first `fetch`.
import { Agent, type Dispatcher, Pool, ProxyAgent } from "undici";
import { isExempt } from "#lib/network/no-proxy.js";
import { HTTP_PORT, HTTPS_PORT } from "#lib/network/target.js";

/** undici's own EnvHttpProxyAgent would print a warning in the middle of the user's program. */
export function createDispatcher(proxyUrl: string, noProxy: string): Dispatcher {
  return new Agent({
    factory(origin, options) {
      const { protocol, hostname, port } = new URL(origin);
      const target = { host: hostname, port: Number(port) || (protocol === "https:" ? HTTPS_PORT : HTTP_PORT) };
      return isExempt(noProxy, target) ? new Pool(origin, options) : new ProxyAgent(proxyUrl);
    },
  });
}
