// Waits until a session is blocked, done or the like.
//
// The watch brings the activities that the leader has stored, which lag a little behind the agent's. So the agent is
// asked before a session counts. Otherwise a wait that follows a `send` could see the result of the turn before.
import { ACTIVITY_STATES, type ActivityState, NEEDY_STATES } from "#lib/activity/activity.js";
import { hasReason, NetclodeError } from "#lib/base/errors.js";
import { printable } from "#lib/base/printable.js";
import { formatDuration } from "#lib/base/units.js";
import { onAbort } from "#lib/base/waiting.js";
import { checkTerminalName } from "#lib/terminal/terminal-name.js";
import { SessionService } from "#proto/netclode/v1/session_pb.js";
import { refOf, type Session, type SessionRef, toSession } from "./session.js";
import { followSessions } from "./session-watch.js";
import { timeoutMsOf } from "./time.js";
import { type Attempt, ReconnectLoop } from "./transport/reconnect.js";
import type { CallOptions, Rpc } from "./transport/rpc.js";

export interface WaitForOptions extends CallOptions {
  /** The sessions to wait for. Default: all of your own, including those that are made meanwhile. */
  sessions?: SessionRef[] | undefined;
  /** The states that end the wait. Default: "blocked", "error" and "done". */
  until?: readonly ActivityState[] | undefined;
  /** Goes by this terminal alone. Default: by the session's `activity`. */
  terminal?: string | undefined;
  /** Fails with "timeout" after this long: milliseconds, or text such as "10m". Default: no limit. */
  timeout?: number | string | undefined;
  /** Called each time that the connection breaks or cannot be made. The wait keeps trying. */
  onDisconnect?: ((error: NetclodeError) => void) | undefined;
}

/** @internal */
export async function waitForActivity(rpc: Rpc, options: WaitForOptions): Promise<Session> {
  const timeoutMs = timeoutMsOf(options.timeout);
  const wait = new AbortController();
  const stopListening = onAbort(options.signal, (error) => wait.abort(error));
  const giveUp = (): void => wait.abort(new NetclodeError("timeout", `Gave up after ${formatDuration(timeoutMs)}.`));
  const timer = timeoutMs > 0 ? setTimeout(giveUp, timeoutMs) : undefined;
  try {
    return await waitUntilAborted(rpc, options, wait.signal);
  } finally {
    clearTimeout(timer);
    stopListening();
  }
}

async function waitUntilAborted(rpc: Rpc, options: WaitForOptions, signal: AbortSignal): Promise<Session> {
  const isReached = goalOf(options);
  const { user } = await rpc.require("activity", { signal });
  const refresh = async (session: SessionRef): Promise<Session> => {
    const answer = await rpc.callRetrying(
      SessionService.method.refreshSession,
      { session: refOf(session) },
      { signal },
    );
    return toSession(answer.session);
  };
  // This also refuses a session whose agent is too old to tell, for which the wait would never end.
  const named = await Promise.all((options.sessions ?? []).map(refresh));
  const reached = named.find(isReached);
  if (reached) return reached;

  const isWanted = (session: Session): boolean =>
    named.length === 0 ? session.owner === user : named.some(({ id }) => id === session.id);
  const findReached = async (sessions: Session[]): Promise<Session | undefined> => {
    const wanted = sessions.filter(isWanted);
    // Each call throws if that session has been deleted. If it has not, this replica has yet to hear of it.
    if (wanted.length === 0) await Promise.all(named.map(refresh));
    for (const candidate of wanted.filter(isReached)) {
      const session = await refresh(candidate).catch((error: unknown) => {
        if (!hasReason(error, "session-not-found", "unsupported")) throw error;
      });
      if (session && isReached(session)) return session;
    }
    return undefined;
  };
  const follow = (attempt: Attempt): Promise<Session> => followSessions(rpc, "", attempt, findReached);
  return new ReconnectLoop().run(follow, (error) => options.onDisconnect?.(error), signal);
}

function goalOf({ until = NEEDY_STATES, terminal }: WaitForOptions): (session: Session) => boolean {
  const unknown = until.find((state) => !ACTIVITY_STATES.includes(state));
  if (unknown !== undefined || until.length === 0) {
    const problem = unknown === undefined ? "No state is given" : `"${printable(`${unknown}`, 40)}" is not a state`;
    throw new NetclodeError("invalid", `${problem}. Use any of ${ACTIVITY_STATES.join(", ")}.`);
  }
  const name = terminal === undefined ? undefined : checkTerminalName(terminal);
  return (session) => {
    const activity = name === undefined ? session.activity : session.activities.find((one) => one.terminal === name);
    return activity ? until.includes(activity.state) : false;
  };
}
