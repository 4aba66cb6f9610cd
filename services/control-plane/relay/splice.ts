// Joins a client's link to an agent's, with no queue between them and without decoding a message.

import { onAbort } from "../../../lib/base/waiting.js";
import type { Link } from "../../../lib/rpc/channel.js";

/** Settles with the agent's status. `onResponse` sees each of the agent's messages on its way. */
export function splice(client: Link, agent: Link, onResponse?: (message: Uint8Array) => void): Promise<void> {
  return new Promise((resolve, reject) => {
    onAbort(client.signal, (error) => {
      reject(error);
      agent.abort(error);
    });
    client.listen({
      message: (message) => pass(message, client, agent),
      end: (error) => (error ? agent.abort(error) : agent.end()),
    });
    agent.listen({
      message: (message) => {
        pass(message, agent, client);
        onResponse?.(message);
      },
      end: (error) => (error ? reject(error) : resolve()),
    });
  });
}

function pass(message: Uint8Array, from: Link, to: Link): void {
  if (to.send(message)) return;
  from.pause();
  to.drained().then(
    () => from.resume(),
    // The other link has ended, and that ends this one.
    () => {},
  );
}
