// Makes sessions as `sessions create` does, from the server's flags and the few choices that are left to the model.
import type { NodeClient, Session } from "#clients/sdk/node/index.js";
import { hasReason, NetclodeError } from "#lib/base/errors.js";
import { createWithProject } from "../commands/shared/project-flags.js";
import { warn } from "../console/output.js";
import type { McpFlags } from "./flags.js";
import { OutOfReach, type Reach } from "./reach.js";

/** What the model may choose. Nothing here names a secret, a host to allow, a size, or a file of this machine. */
export interface Choices {
  name?: string | undefined;
  repos?: string[] | undefined;
  env?: Record<string, string> | undefined;
}

interface MakeOptions {
  signal: AbortSignal;
  onProgress(text: string): void;
}

export class SessionMaker {
  /** One for each create that the control plane has yet to answer. After that, `reach` counts its session. */
  private readonly reservations = new Set<symbol>();

  constructor(
    private readonly client: NodeClient,
    private readonly reach: Reach,
    private readonly flags: McpFlags,
  ) {}

  async create(choices: Choices, options: MakeOptions): Promise<Session> {
    const repos = [...(this.flags.repo ?? []), ...(choices.repos ?? [])];
    try {
      return await this.make({ ...this.flags, repo: repos.length > 0 ? repos : undefined }, choices, options);
    } catch (error) {
      if (!hasReason(error, "session-not-found")) throw error;
      warn(error.message);
      throw new OutOfReach(
        "Either the new session was deleted meanwhile, or the template that new sessions are forked from is missing. " +
          "The user names that with --fork, or in `netclode config`.",
      );
    }
  }

  fork(source: Session, snapshot: string | undefined, choices: Choices, options: MakeOptions): Promise<Session> {
    // A fork has these from its source.
    const { from, include, repo, env, image, cpus, memory, disk, ...flags } = this.flags;
    // The source's fence may be stricter than the flags and the defaults, so nothing is added to it.
    const fence = source.fenced ? { allow: undefined, secret: [] } : {};
    const fork = snapshot === undefined ? source.id : `${source.id}@${snapshot}`;
    return this.make({ ...flags, ...fence, fork }, choices, options);
  }

  private async make(flags: McpFlags, choices: Choices, { signal, onProgress }: MakeOptions): Promise<Session> {
    const reservation = await this.reserve(signal);
    // A create that fails may leave its session behind, as when the dotfiles cannot be copied. It must still count.
    const onSession = (session: Session): void => {
      this.reservations.delete(reservation);
      this.reach.addMade(session);
      onProgress(session.statusReason || `Starting ${session.name}`);
    };
    try {
      const session = await createWithProject(this.client, { ...flags, name: choices.name }, signal, onSession);
      await this.finishOrDelete(session, choices.env ?? {});
      return session;
    } finally {
      this.reservations.delete(reservation);
    }
  }

  private async reserve(signal: AbortSignal): Promise<symbol> {
    const { maxSessions } = this.flags;
    const isFull = (): boolean => this.reach.madeCount + this.reservations.size >= maxSessions;
    // Someone else may have deleted some, which a list finds out.
    if (isFull()) await this.reach.list(signal);
    if (isFull()) {
      throw new NetclodeError(
        "limit",
        `This server has as many sessions of its own as it may, which is ${maxSessions}. ` +
          "Delete one, or ask the user to raise --max-sessions.",
      );
    }
    const reservation = Symbol();
    this.reservations.add(reservation);
    return reservation;
  }

  /** The model's variables could make a clone run a program, so they wait until the session is known to be isolated. */
  private async finishOrDelete(session: Session, env: Record<string, string>): Promise<void> {
    try {
      this.reach.requireIsolated(session);
      if (Object.keys(env).length > 0) await this.client.env.set(session, env);
    } catch (thrown) {
      await this.client.sessions.delete(session);
      this.reach.forget(session.id);
      const { reason, message } = NetclodeError.from(thrown);
      throw new NetclodeError(reason, `${message}\nThe new session was deleted again.`);
    }
  }
}
