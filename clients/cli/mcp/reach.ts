// Decides which sessions the tools may touch: those that this server made, and those that its flags name.
//
// What the model types is matched here, against those sessions alone. The control plane gets only their ids, so neither
// its looser matches nor its suggestions can lead to another session.
import type { Client, Session } from "#clients/sdk/api.js";
import { hasReason, NetclodeError } from "#lib/base/errors.js";
import { listOf } from "#lib/base/printable.js";
import { warn } from "../console/output.js";
import { shorten } from "./bounds/lists.js";
import type { McpFlags } from "./flags.js";

/** Its message names no session that is out of reach. */
export class OutOfReach extends NetclodeError {
  constructor(message: string) {
    super("session-not-found", message);
  }
}

export class Reach {
  /** By id, each as it was first seen. Only the id, the name and the owner are read, which never change. */
  private readonly known = new Map<string, Session>();
  private readonly madeIds = new Set<string>();
  /** The values of --session that have yet to be found. Once found, one stands for that id for good. */
  private readonly unfound: Set<string>;

  constructor(
    private readonly client: Client,
    private readonly flags: McpFlags,
  ) {
    this.unfound = new Set(flags.session);
  }

  /** How many of the sessions that this server made still exist, as far as it knows. */
  get madeCount(): number {
    return this.madeIds.size;
  }

  addMade(session: Session): void {
    this.known.set(session.id, session);
    this.madeIds.add(session.id);
  }

  forget(id: string): void {
    this.known.delete(id);
    this.madeIds.delete(id);
  }

  /** Returns the session as it is now. */
  async find(typed: string, signal: AbortSignal): Promise<Session> {
    const session = this.flags.allSessions
      ? await this.client.sessions.get(typed, { exact: true, signal })
      : await this.findKnown(typed, signal);
    this.requireIsolated(session);
    return session;
  }

  /** For a tool that is marked as read-only. It must not resume the session, since that starts programs. */
  async findRunning(typed: string, signal: AbortSignal): Promise<Session> {
    const session = await this.find(typed, signal);
    if (session.status === "paused" || session.status === "pausing") {
      throw new NetclodeError("session-paused", `Session ${session.name} is paused. Call resume_session first.`);
    }
    return session;
  }

  /** Oldest first. It also forgets the sessions that have been deleted. */
  async list(signal: AbortSignal): Promise<Session[]> {
    await this.findNamedByFlags(signal);
    const listed = await this.client.sessions.list({ signal });
    const listedIds = new Set(listed.map(({ id }) => id));
    // The replica that answered may have yet to hear of a new session, so each missing one is asked for.
    const missingIds = [...this.known.keys()].filter((id) => !listedIds.has(id));
    const missing = await Promise.all(missingIds.map((id) => this.refresh(id, signal)));
    const sessions = [...listed, ...missing.filter((session) => session !== undefined)];
    return sessions.filter(({ id }) => this.flags.allSessions || this.known.has(id));
  }

  /** A sentence for each --session that named nothing when it was last tried. */
  warnings(): string[] {
    return [...this.unfound].map((typed) => `The server was given --session ${typed}, but there is no such session.`);
  }

  requireIsolated({ name, isolated, whyNotIsolated }: Session): void {
    if (isolated || this.flags.allowUnisolated) return;
    const cause = whyNotIsolated ? ` (${whyNotIsolated})` : "";
    throw new NetclodeError(
      "forbidden",
      `Session ${name} is not isolated${cause}, so its programs could read all of the user's files. ` +
        "The user can mend that, or start this server with --allow-unisolated.",
    );
  }

  /** If a session is deleted during a call, the control plane's error may suggest another. Only stderr gets that. */
  conceal(error: NetclodeError): NetclodeError {
    if (error.reason !== "session-not-found" || error instanceof OutOfReach || this.flags.allSessions) return error;
    warn(error.message);
    return new OutOfReach("The session no longer exists.");
  }

  private async findKnown(typed: string, signal: AbortSignal): Promise<Session> {
    await this.findNamedByFlags(signal);
    const wanted = typed.trim().toLowerCase();
    const spellingsOf = ({ name, owner }: Session): string[] => [name.toLowerCase(), `${owner}/${name}`.toLowerCase()];
    const ids = this.known.has(wanted)
      ? [wanted]
      : [...this.known.values()].filter((session) => spellingsOf(session).includes(wanted)).map(({ id }) => id);
    const refreshed = await Promise.all(ids.map((id) => this.refresh(id, signal)));
    const [match, otherMatch] = refreshed.filter((session) => session !== undefined);
    if (otherMatch) throw new NetclodeError("invalid", `Several sessions are named ${otherMatch.name}. Give an id.`);
    if (match) return match;

    const names = [...this.known.values()].map(({ name }) => name);
    const advice = names.length > 0 ? `It reaches ${listOf(names)}.` : "It has none yet. See create_session.";
    throw new OutOfReach(`This server reaches no session "${shorten(typed, 80)}". ${advice}`);
  }

  /** Resolves to undefined if the session has been deleted. */
  private async refresh(id: string, signal: AbortSignal): Promise<Session | undefined> {
    try {
      const session = await this.client.sessions.get(id, { signal });
      // Another session may have been given that id as its name.
      if (session.id === id) return session;
    } catch (error) {
      if (!hasReason(error, "session-not-found")) throw error;
    }
    this.forget(id);
    return undefined;
  }

  private async findNamedByFlags(signal: AbortSignal): Promise<void> {
    for (const typed of this.unfound) {
      try {
        const session = await this.client.sessions.get(typed, { exact: true, signal });
        this.known.set(session.id, session);
        this.unfound.delete(typed);
      } catch (error) {
        if (!hasReason(error, "session-not-found", "invalid")) throw error;
        warn(`--session ${typed}: ${error.message}`);
      }
    }
  }
}
