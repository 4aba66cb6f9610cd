// SessionService: turns requests into calls on Sessions, and sandboxes into messages.
import type { MessageInitShape } from "@bufbuild/protobuf";
import { timestampFromDate } from "@bufbuild/protobuf/wkt";
import { requireExactName } from "#lib/base/session-names.js";
import { abortable, Deferred, finishesWithin } from "#lib/base/waiting.js";
import type { Router } from "#lib/rpc/node/router.js";
import type { ServerStream } from "#lib/rpc/stream.js";
import { HEARTBEAT_INTERVAL_MS } from "#proto/limits.js";
import { type SessionSchema, SessionService, SessionStatus } from "#proto/netclode/v1/session_pb.js";
import type { Sandbox } from "../backends/sandboxes.js";
import { isVisibleTo } from "../sessions/lookup.js";
import type { Sessions, Status } from "../sessions/sessions.js";
import type { Call } from "./call-guard.js";

const { method } = SessionService;
/** Keeps a message of the watch far below the size limit. */
const WATCH_BATCH_SESSIONS = 200;

type SessionMessage = MessageInitShape<typeof SessionSchema>;

const STATUSES: Readonly<Record<Status, SessionStatus>> = {
  starting: SessionStatus.STARTING,
  ready: SessionStatus.READY,
  pausing: SessionStatus.PAUSING,
  paused: SessionStatus.PAUSED,
  error: SessionStatus.ERROR,
};

export function addSessionService(router: Router<Call>, sessions: Sessions): void {
  /** Describes the session as it is after a change, or as it was if it has been deleted since. */
  const respondWith = (sandbox: Sandbox): { session: SessionMessage } => ({
    session: toMessage(sessions, sessions.get(sandbox.id) ?? sandbox),
  });

  router.unary(method.createSession, async ({ requestId, name, resources, setup }, { principal }) => {
    const sandbox = await sessions.create(principal, {
      requestId,
      name,
      size: {
        cpus: resources?.cpus ?? 0,
        memoryBytes: Number(resources?.memoryBytes ?? 0),
        diskBytes: Number(resources?.diskBytes ?? 0),
      },
      setup: { repos: setup?.repos ?? [], env: setup?.env ?? {} },
    });
    return { session: toMessage(sessions, sandbox) };
  });
  router.unary(method.getSession, async ({ session }, call) => respondWith(await sessions.find(call, session)));
  router.unary(method.listSessions, async (_request, { principal }) => ({
    sessions: sessions.list(principal).map((sandbox) => toMessage(sessions, sandbox)),
  }));
  router.unary(method.pauseSession, async ({ session }, call) => {
    const sandbox = await sessions.find(call, session);
    await sessions.pause(sandbox, call.principal);
    return respondWith(sandbox);
  });
  router.unary(method.resumeSession, async ({ session }, call) => {
    const sandbox = await sessions.find(call, session);
    await sessions.resume(sandbox);
    return respondWith(sandbox);
  });
  router.unary(method.keepAwake, async ({ session, seconds }, call) => {
    const sandbox = await sessions.find(call, session);
    await sessions.keepAwake(sandbox, seconds * 1000);
    return respondWith(sandbox);
  });
  router.unary(method.deleteSession, async ({ session, onlyIfNeverReady }, call) => {
    const sandbox = await sessions.find(call, session);
    requireExactName(session, sandbox, call.principal.user);
    await sessions.remove(sandbox, call.principal, { onlyIfNeverReady });
    return {};
  });
  router.stream(method.watchSessions, (stream, call) => watch(sessions, stream, call));
}

/** Keeps only the ids that have changed, so a slow reader costs at most one entry for each session. */
async function watch(sessions: Sessions, stream: ServerStream<typeof method.watchSessions>, call: Call): Promise<void> {
  const { principal, signal } = call;
  const { session } = await stream.first();
  const only = session ? await sessions.find(call, session) : undefined;
  const changed = new Set((only ? [only] : sessions.list(principal)).map(({ id }) => id));
  const known = new Set(changed);
  let nextChange = new Deferred();
  const unwatch = sessions.watch(only?.id, (id) => {
    const sandbox = sessions.get(id);
    // A deletion is news only if the caller has been told of that session.
    const isNews = sandbox ? isVisibleTo(principal, sandbox) : known.has(id);
    if (!isNews) return;
    known.add(id);
    changed.add(id);
    nextChange.resolve();
  });
  // The caller may be waiting for a change that it made through another replica.
  if (only) sessions.refresh(only).catch(() => {});
  try {
    let synced = false;
    for (;;) {
      const ids = [...changed].slice(0, WATCH_BATCH_SESSIONS);
      for (const id of ids) changed.delete(id);
      const present = ids.flatMap((id) => sessions.get(id) ?? []);
      const deletedIds = ids.filter((id) => !present.some((sandbox) => sandbox.id === id));
      for (const id of deletedIds) known.delete(id);
      if (changed.size === 0) synced = true;
      nextChange = new Deferred();
      await stream.write({ sessions: present.map((sandbox) => toMessage(sessions, sandbox)), deletedIds, synced });
      if (changed.size === 0) await abortable(finishesWithin(nextChange.promise, HEARTBEAT_INTERVAL_MS), signal);
    }
  } finally {
    nextChange.resolve();
    unwatch();
  }
}

function toMessage(sessions: Sessions, sandbox: Sandbox): SessionMessage {
  const { id, name, owner, size, isolated, sharesHostNetwork, keepAwakeUntil } = sandbox;
  const { status, reason } = sessions.statusOf(sandbox);
  return {
    id,
    name,
    owner,
    status: STATUSES[status],
    statusReason: reason,
    createdAt: timestampFromDate(sandbox.createdAt),
    resources: { cpus: size.cpus, memoryBytes: BigInt(size.memoryBytes), diskBytes: BigInt(size.diskBytes) },
    isolated,
    sharesHostNetwork,
    keepAwakeUntil:
      keepAwakeUntil && keepAwakeUntil.getTime() > Date.now() ? timestampFromDate(keepAwakeUntil) : undefined,
  };
}
