// Gets a session running for a command that needs it to be.
import type { Client, Session, SessionRef } from "#clients/sdk/api.js";
import { withSessionProgress } from "../../console/progress.js";

/** Most commands have finished by then, and so never make the extra call. */
const PROBE_AFTER_MS = 500;

export async function readySession(client: Client, ref: SessionRef, signal: AbortSignal): Promise<Session> {
  const session = await withSessionProgress("Resuming", (onProgress) =>
    client.sessions.ready(ref, { signal, onProgress }),
  );
  // A quiet command and an agent that has stopped answering look the same on a stream. A call that expects an
  // answer tells them apart: if none comes, the client's `onWait` says what the wait is for.
  setTimeout(() => client.terminals.list(session, { signal }).catch(() => {}), PROBE_AFTER_MS).unref();
  return session;
}
