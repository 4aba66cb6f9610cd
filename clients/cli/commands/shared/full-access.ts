// How the full CLI reaches sessions: a named one through the control plane, even when it runs inside another.
import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { sessionSocketPath } from "#lib/host/session-socket.js";
import { withSessionProgress } from "../../console/progress.js";
import type { SessionAccess } from "./own-session.js";
import { withClient } from "./with-client.js";

export const FULL_ACCESS: SessionAccess = {
  isOwnOnly: false,
  ownSocket() {
    // The variable alone proves nothing, since a program with another home may have inherited it.
    const socket = sessionSocketPath(homedir());
    return process.env.NETCLODE_SESSION && existsSync(socket) ? socket : undefined;
  },
  withNamed: (command, session, use) =>
    withClient(command, async (client, signal) => {
      await withSessionProgress("Resuming", (onProgress) => client.sessions.resume(session, { signal, onProgress }));
      await use(client.jobs, signal);
    }),
};
