// Joins a client's channel to an agent's, with no queue between them and without decoding a message.

import { onAbort } from "#lib/base/waiting.js";
import type { Channel } from "#lib/rpc/channel.js";

/** Settles with the agent's status. `onResponse` sees each of the agent's messages on its way. */
export function splice(client: Channel, agent: Channel, onResponse?: (message: Uint8Array) => void): Promise<void> {
  return new Promise((resolve, reject) => {
    onAbort(client.signal, (error) => {
      reject(error);
      agent.abort(error);
    });
    client.listen({
      message: (message) => pass(message, client, agent),
      end(error) {
        if (error) agent.abort(error);
        else agent.end();
      },
    });
    agent.listen({
      message: (message) => {
        pass(message, agent, client);
        onResponse?.(message);
      },
      end(error) {
        if (error) reject(error);
        else resolve();
      },
    });
  });
}

/** If `to` is full, `from` is not read until it has room again. That holds the sender back. */
function pass(message: Uint8Array, from: Channel, to: Channel): void {
  if (to.send(message)) return;
  from.pause();
  to.drained().then(
    () => from.resume(),
    // The other channel has ended, and that ends this one.
    () => {},
  );
}
