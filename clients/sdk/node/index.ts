// The SDK in Node.
import { Client } from "../client.js";
import { type ConnectOptions, chooseEndpoint } from "./choose-endpoint.js";
import { NodeWire } from "./node-wire.js";

export * from "../api.js";
export type { ConnectOptions };

/**
 * A client of the control plane that the CLI would use: the options beat NETCLODE_URL and NETCLODE_TOKEN, which
 * beat the saved login, which beats the local control plane. It connects on first use.
 */
export function connect(options: ConnectOptions = {}): Client {
  return new Client(new NodeWire(chooseEndpoint(options)));
}
