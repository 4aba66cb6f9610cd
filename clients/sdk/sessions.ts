// Creating, finding, pausing and deleting sessions.
import { hasReason, messageOf, NetclodeError } from "#lib/base/errors.js";
import { requireExactName } from "#lib/base/session-names.js";
import { parseBytes } from "#lib/base/units.js";
import { DEFAULT_IMAGE } from "#proto/limits.js";
import { SessionService } from "#proto/netclode/v1/session_pb.js";
import { TokenService } from "#proto/netclode/v1/token_pb.js";
import { type WaitForOptions, waitForActivity } from "./activity-wait.js";
import { type ForkSource, readForkSource } from "./fork-source.js";
import { refOf, type Session, type SessionRef, toSession } from "./session.js";
import { type WaitOptions, waitForStatus } from "./session-wait.js";
import { followSessions } from "./session-watch.js";
import { secondsOf } from "./time.js";
import { ReconnectLoop } from "./transport/reconnect.js";
import { type CallOptions, type Rpc, randomId, retrying } from "./transport/rpc.js";

const { method } = SessionService;

export type { WaitOptions };

export interface GetOptions extends CallOptions {
  /**
   * Accepts only the names that `delete` accepts: your own session's name, OWNER/NAME, or at least four characters of
   * an id. Default: false.
   */
  exact?: boolean | undefined;
}

export interface DeleteOptions extends CallOptions {
  /**
   * Deletes the session only if it is known never to have been ready, and so holds nobody's work. Otherwise the call
   * fails with "conflict". Default: false.
   */
  onlyIfNeverReady?: boolean | undefined;
}

export interface CreateOptions extends WaitOptions {
  /** Up to 63 letters, digits, dots, dashes and underscores. Default: a generated name. */
  name?: string | undefined;
  /**
   * Starts from a copy of that session's files, variables, size, image, network rules and secrets, without resuming
   * it. The other options add to those, or replace them. Default: an empty home.
   */
  fork?: ForkSource | undefined;
  /** Git URLs, each cloned into a folder of the workspace. URL#BRANCH checks out that branch or tag. Default: none. */
  repos?: string[] | undefined;
  /** Variables for every shell and command in the session. Default: none. */
  env?: Record<string, string> | undefined;
  /**
   * The only hosts that the session may reach: "example.com", "*.example.com", "HOST:PORT", "*" for every public host,
   * or a preset such as "@npm". An empty list, like ["none"], allows nothing. Default: the session is not fenced, unless
   * it has secrets.
   */
  allow?: string[] | undefined;
  /**
   * Names of your secrets. Each sets that variable to a placeholder, and allows the secret's hosts. Without `allow`,
   * every public host is allowed too. Default: none.
   */
  secrets?: string[] | undefined;
  /** One of the names from `images`. Default: "default", or for a fork its source's. */
  image?: string | undefined;
  /** Processor cores, which may be a fraction. Default: the operator's choice. */
  cpus?: number | undefined;
  /** Bytes, or text such as "4G". Default: the operator's choice. */
  memory?: number | string | undefined;
  /** Bytes, or text such as "20G". Default: the operator's choice. */
  disk?: number | string | undefined;
  /** Creating again with the same id returns the same session. Default: a random id. */
  requestId?: string | undefined;
  /** Whether to wait until the session is ready. If false, it is returned while it is still starting. Default: true. */
  wait?: boolean | undefined;
}

export interface WatchOptions extends CallOptions {
  /** Called with every session, oldest first: at the start, after each change, and after each reconnect. */
  onSessions(sessions: Session[]): void;
  /** Called each time that the connection breaks or cannot be made. The watch keeps trying. */
  onDisconnect?: ((error: NetclodeError) => void) | undefined;
}

/** Creates, finds, pauses and deletes sessions. */
export class Sessions {
  /** @internal */
  constructor(private readonly rpc: Rpc) {}

  /**
   * Makes a session and waits until it is ready. If it cannot start, the call fails with "session-failed". The session
   * is then deleted again, unless it has ever been ready or you gave a `requestId`.
   */
  async create(options: CreateOptions = {}): Promise<Session> {
    const { name, repos, env, secrets, image, cpus, memory, disk, requestId, wait = true } = options;
    const fork = options.fork === undefined ? undefined : readForkSource(options.fork);
    if (fork) await this.rpc.require("forks", options);
    if (repos?.some((url) => url.includes("#"))) await this.rpc.require("projects", options);
    // The protocol cannot tell an empty list from none at all, which would leave the session unfenced.
    const allow = options.allow?.length === 0 ? ["none"] : options.allow;
    if (allow || secrets?.length) await this.rpc.require("network", options);
    if (image && image !== DEFAULT_IMAGE) await this.rpc.require("images", options);
    const request = {
      requestId: requestId ?? randomId(),
      name,
      resources: { cpus, memoryBytes: bytesOf(memory), diskBytes: bytesOf(disk) },
      setup: { repos, env },
      fork,
      allow,
      secrets,
      image,
    };
    const session = toSession((await this.rpc.callRetrying(method.createSession, request, options)).session);
    if (!wait) return session;
    // The caller's own request id may have found an older session, which could hold work.
    if (requestId !== undefined) return this.resume(session, options);
    try {
      return await waitForStatus(this.rpc, "ready", session, options);
    } catch (error) {
      if (!hasReason(error, "session-failed")) throw error;
      let outcome = "It never started, so it was deleted.";
      try {
        await this.delete(session, { onlyIfNeverReady: true, signal: options.signal });
      } catch (refusal) {
        // The control plane deletes a failed fork by itself, and may have done so already.
        if (!hasReason(refusal, "session-not-found")) outcome = `It was not deleted. ${messageOf(refusal)}`;
      }
      throw new NetclodeError("session-failed", `${error.message}\n${outcome}`);
    }
  }

  /** Returns the session's present state. It does not resume it. */
  async get(session: SessionRef, options: GetOptions = {}): Promise<Session> {
    const ref = refOf(session);
    const found = toSession((await this.rpc.callRetrying(method.getSession, { session: ref }, options)).session);
    if (options.exact && ref !== found.id) {
      const { token } = await this.rpc.callRetrying(TokenService.method.getCaller, {}, options);
      requireExactName(ref, found, token?.user ?? "");
    }
    return found;
  }

  /** Returns the names of the images that a new session may have. The first is "default". */
  async images(options?: CallOptions): Promise<string[]> {
    return [DEFAULT_IMAGE, ...(await this.rpc.callRetrying(TokenService.method.getCaller, {}, options)).images];
  }

  /** Returns your sessions and those that are shared with you, or everyone's for an admin, oldest first. */
  async list(options?: CallOptions): Promise<Session[]> {
    return (await this.rpc.callRetrying(method.listSessions, {}, options)).sessions.map(toSession);
  }

  /** Ends the session's processes, keeps its home, and waits until that is done. */
  async pause(session: SessionRef, options: WaitOptions = {}): Promise<Session> {
    const answer = await this.rpc.callRetrying(method.pauseSession, { session: refOf(session) }, options);
    return waitForStatus(this.rpc, "paused", toSession(answer.session), options);
  }

  /** Starts the session if it is paused, and waits until it is ready. */
  async resume(session: SessionRef, options: WaitOptions = {}): Promise<Session> {
    const answer = await this.rpc.callRetrying(method.resumeSession, { session: refOf(session) }, options);
    return waitForStatus(this.rpc, "ready", toSession(answer.session), options);
  }

  /** Like `resume`, but a session object whose status is "ready" is returned unchecked, which saves a round trip. */
  async ready(session: SessionRef, options?: WaitOptions): Promise<Session> {
    return typeof session !== "string" && session.status === "ready" ? session : this.resume(session, options);
  }

  /** Holds off the idle pause for `duration` from now: milliseconds, or text such as "2h". Zero lifts the hold. */
  async keepAwake(session: SessionRef, duration: number | string, options?: CallOptions): Promise<Session> {
    const request = { session: refOf(session), seconds: secondsOf(duration) };
    return toSession((await this.rpc.callRetrying(method.keepAwake, request, options)).session);
  }

  /**
   * Ends the session and deletes its home. A string must be your own session's name, OWNER/NAME, or at least four
   * characters of an id.
   */
  async delete(session: SessionRef, { onlyIfNeverReady, signal }: DeleteOptions = {}): Promise<void> {
    if (onlyIfNeverReady) await this.rpc.require("guarded-delete", { signal });
    const { id } = typeof session === "string" ? await this.get(session, { exact: true, signal }) : session;
    let tries = 0;
    try {
      await retrying(() => {
        tries++;
        return this.rpc.call(method.deleteSession, { session: id, onlyIfNeverReady }, { signal });
      }, signal);
    } catch (error) {
      // An earlier try did the work, and its answer was lost.
      if (tries > 1 && hasReason(error, "session-not-found")) return;
      throw error;
    }
  }

  /**
   * Resolves to the first session that is in one of the states of `until`, at once if one is already. It waits through
   * broken connections, and neither resumes a session nor keeps one awake.
   */
  waitFor(options: WaitForOptions = {}): Promise<Session> {
    return waitForActivity(this.rpc, options);
  }

  /** Follows the caller's sessions. It resolves when `signal` aborts, and rejects if the token stops working. */
  async watch({ onSessions, onDisconnect = () => {}, signal }: WatchOptions): Promise<void> {
    // The handler's result is dropped, since `followSessions` would stop at one.
    const report = (sessions: Session[]): undefined => {
      onSessions(sessions);
    };
    try {
      await new ReconnectLoop().run((attempt) => followSessions(this.rpc, "", attempt, report), onDisconnect, signal);
    } catch (error) {
      if (!signal?.aborted) throw error;
    }
  }
}

function bytesOf(size: number | string | undefined): bigint {
  const bytes = typeof size === "string" ? parseBytes(size) : (size ?? 0);
  if (!Number.isSafeInteger(bytes) || bytes < 0)
    throw new NetclodeError("invalid", `${size} is not a number of bytes.`);
  return BigInt(bytes);
}
