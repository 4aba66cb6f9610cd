// Loads a fenced session's rules together with its log.
import type { Client, Network, NetworkLogEntry } from "#clients/sdk/index.js";

export interface NetworkAndLog {
  network: Network;
  log: NetworkLogEntry[];
}

export async function loadNetwork(client: Client, sessionId: string, signal: AbortSignal): Promise<NetworkAndLog> {
  const [network, log] = await Promise.all([
    client.network.get(sessionId, { signal }),
    client.network.log(sessionId, { signal }),
  ]);
  return { network, log };
}
