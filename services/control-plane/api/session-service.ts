// SessionService: turns requests into use cases, and sandboxes into messages.
import type { MessageInitShape } from "@bufbuild/protobuf";
import { timestampFromDate } from "@bufbuild/protobuf/wkt";
import { requireExactName } from "../../../lib/base/session-names.js";
import { abortable, Deferred, finishesWithin } from "../../../lib/base/waiting.js";
import type { Router } from "../../../lib/rpc/node/router.js";
import type { ServerStream } from "../../../lib/rpc/stream.js";
import { HEARTBEAT_INTERVAL_MS } from "../../../proto/limits.js";
import { type SessionSchema, SessionService, SessionStatus } from "../../../proto/netclode/v1/session_pb.js";
import type { Sandbox } from "../backends/sandboxes.js";
import { mayReach } from "../sessions/lookup.js";
import type { Sessions, Status } from "../sessions/sessions.js";
import type { Call } from "./call-guard.js";

const { method } = SessionService;
/** Keeps a message of the watch far below the size limit. */
const WATCH_BATCH_SESSIONS = 200;

const STATUSES: Readonly<Record<Status, SessionStatus>> = {
  starting: SessionStatus.STARTING,
  ready: SessionStatus.READY,
  pausing: SessionStatus.PAUSING,
  paused: SessionStatus.PAUSED,
  error: SessionStatus.ERROR,
};

export function addSessionService(router: Router<Call>, sessions: Sessions): void {
  /** Finds the session, acts on it, and answers with its state afterwards. */
  const acting =
    <Request extends { session: string }>(act: (sandbox: Sandbox, request: Request, call: Call) => Promise<void>) =>
    async (request: Request, call: Call) => {
      const sandbox = await sessions.find(call.caller, request.session);
      await act(sandbox, request, call);
      return { session: describe(sessions, sessions.get(sandbox.id) ?? sandbox) };
    };

  router.unary(method.createSession, async ({ requestId, name, resources, setup }, { caller }) => {
    const sandbox = await sessions.create(caller, {
      requestId,
      name,
      size: {
        cpus: resources?.cpus ?? 0,
        memoryBytes: Number(resources?.memoryBytes ?? 0),
        diskBytes: Number(resources?.diskBytes ?? 0),
      },
      setup: { repos: setup?.repos ?? [], env: setup?.env ?? {} },
    });
    return { session: describe(sessions, sandbox) };
  });
  router.unary(
    method.getSession,
    acting(async () => {}),
  );
  router.unary(method.listSessions, async (_request, { caller }) => ({
    sessions: sessions.list(caller).map((sandbox) => describe(sessions, sandbox)),
  }));
  router.unary(
    method.pauseSession,
    acting((sandbox, _request, { caller }) => sessions.pause(sandbox, caller)),
  );
  router.unary(
    method.resumeSession,
    acting((sandbox) => sessions.resume(sandbox)),
  );
  router.unary(
    method.keepAwake,
    acting((sandbox, { seconds }) => sessions.keepAwake(sandbox, seconds * 1000)),
  );
  router.unary(method.deleteSession, async ({ session, onlyIfNeverReady }, { caller }) => {
    const sandbox = await sessions.find(caller, session);
    requireExactName(session, sandbox, caller.user);
    await sessions.remove(sandbox, caller, { onlyIfNeverReady });
    return {};
  });
  router.stream(method.watchSessions, (stream, call) => watch(sessions, stream, call));
}

/** Keeps only the ids that have changed, so a slow reader costs at most one entry for each session. */
async function watch(sessions: Sessions, stream: ServerStream<typeof method.watchSessions>, call: Call): Promise<void> {
  const { caller, signal } = call;
  const { session } = await stream.first();
  const only = session ? await sessions.find(caller, session) : undefined;
  const changed = new Set((only ? [only] : sessions.list(caller)).map(({ id }) => id));
  const known = new Set(changed);
  let wake = new Deferred();
  const unwatch = sessions.watch(only?.id, (id) => {
    const sandbox = sessions.get(id);
    if (sandbox ? !mayReach(caller, sandbox) : !known.has(id)) return;
    known.add(id);
    changed.add(id);
    wake.resolve();
  });
  // The caller may be waiting for a change that it made through another replica.
  if (only) sessions.refresh(only).catch(() => {});
  try {
    for (let synced = false; ; ) {
      const ids = [...changed].slice(0, WATCH_BATCH_SESSIONS);
      for (const id of ids) changed.delete(id);
      const present = ids.flatMap((id) => sessions.get(id) ?? []);
      const deletedIds = ids.filter((id) => !present.some((sandbox) => sandbox.id === id));
      for (const id of deletedIds) known.delete(id);
      synced ||= changed.size === 0;
      wake = new Deferred();
      await stream.write({ sessions: present.map((sandbox) => describe(sessions, sandbox)), deletedIds, synced });
      if (changed.size === 0) await abortable(finishesWithin(wake.promise, HEARTBEAT_INTERVAL_MS), signal);
    }
  } finally {
    wake.resolve();
    unwatch();
  }
}

function describe(sessions: Sessions, sandbox: Sandbox): MessageInitShape<typeof SessionSchema> {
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
