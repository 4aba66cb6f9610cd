// The SDK in Node.

import { type ConnectOptions, chooseEndpoint } from "./endpoints/choose-endpoint.js";
import { NodeClient } from "./node-client.js";
import { NodeWire } from "./transport/node-transport.js";

export * from "../api.js";
export type { CopyOptions, CopyProgress, CopyResult } from "./copy-options.js";
export type { Forward, ForwardedPort, ForwardOptions, PortMapping } from "./forward-options.js";
export type { ConnectOptions, NodeClient };

/**
 * A client of the control plane that the CLI would use: the options beat NETCLODE_URL and NETCLODE_TOKEN, which
 * beat the saved login, which beats the local control plane. It connects on first use.
 */
export function connect(options: ConnectOptions = {}): NodeClient {
  return new NodeClient(new NodeWire(chooseEndpoint(options)), options.onWait);
}
