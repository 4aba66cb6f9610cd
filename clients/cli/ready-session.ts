// Gets a session running for a command that needs it to be.
import type { Client, Session } from "../sdk/api.js";
import { withSessionProgress } from "./progress.js";

export function readySession(client: Client, session: string, signal: AbortSignal): Promise<Session> {
  return withSessionProgress("Resuming", (onProgress) => client.sessions.resume(session, { signal, onProgress }));
}
