// The sentence about unpulled work that the CLI and the page show before they delete a session.
import { hasReason } from "#lib/base/errors.js";
import { printable } from "#lib/base/printable.js";
import type { Client } from "./client.js";
import type { Session } from "./session.js";

/** A little longer than the control plane waits for an agent. */
const ANSWER_MS = 8_000;

/** Returns "" if nothing would be lost. It never throws, since a session that is broken must still be deletable. */
export async function unpulledWarning(client: Client, session: Session, name = session.name): Promise<string> {
  const maybe = `Session ${name} may have work that was never pulled: it could not be checked.`;
  try {
    const { projects, uncertain } = await client.projects.unpulled(session, { signal: AbortSignal.timeout(ANSWER_MS) });
    if (projects.length > 0)
      return `Session ${name} has work that was never pulled, in ${printable(projects.join(", "), 300)}.`;
    return uncertain ? maybe : "";
  } catch (error) {
    return hasReason(error, "unsupported", "session-not-found") ? "" : maybe;
  }
}
