// SessionService: turns requests into calls on Sessions, and sandboxes into messages.
import type { MessageInitShape } from "@bufbuild/protobuf";
import { timestampFromDate } from "@bufbuild/protobuf/wkt";
import type { Activity } from "#lib/activity/activity.js";
import { activityToMessage } from "#lib/activity/activity-message.js";
import { requireExactName } from "#lib/base/session-names.js";
import { abortable, Deferred, finishesWithin } from "#lib/base/waiting.js";
import type { Router } from "#lib/rpc/node/router.js";
import type { ServerStream } from "#lib/rpc/stream.js";
import { HEARTBEAT_INTERVAL_MS } from "#proto/limits.js";
import { type SessionSchema, SessionService, SessionStatus } from "#proto/netclode/v1/session_pb.js";
import { askForActivities } from "../activity/ask-agent.js";
import type { StoredActivities } from "../activity/stored-activities.js";
import type { Agents } from "../agents/agents.js";
import { maySeeTerminal } from "../auth/permissions.js";
import type { Principal } from "../auth/principal.js";
import type { Backend } from "../backends/backend.js";
import { chooseImage } from "../backends/images.js";
import { isStopped, type Sandbox } from "../backends/sandboxes.js";
import type { Network } from "../network/network.js";
import type { UnpulledWork } from "../projects/unpulled-work.js";
import { withForkSource } from "../sessions/fork-request.js";
import { isVisibleTo } from "../sessions/lookup.js";
import type { Sessions, Status } from "../sessions/sessions.js";
import type { Call } from "./call-guard.js";

const { method } = SessionService;
/** Each session and each activity is an item. This many keep a message of the watch below the size limit. */
const WATCH_BATCH_ITEMS = 200;

type SessionMessage = MessageInitShape<typeof SessionSchema>;

const STATUSES: Readonly<Record<Status, SessionStatus>> = {
  starting: SessionStatus.STARTING,
  ready: SessionStatus.READY,
  pausing: SessionStatus.PAUSING,
  paused: SessionStatus.PAUSED,
  error: SessionStatus.ERROR,
};

export interface SessionServiceParts {
  backend: Backend;
  sessions: Sessions;
  activities: StoredActivities;
  agents: Agents;
  unpulled: UnpulledWork;
  network: Network;
}

export function addSessionService(router: Router<Call>, parts: SessionServiceParts): void {
  const { sessions, agents } = parts;
  /** Describes the session as it is after a change, or as it was if it has been deleted since. */
  const respondWith = (
    { principal }: Call,
    sandbox: Sandbox,
    activities?: Activity[],
  ): { session: SessionMessage } => ({
    session: toMessage(parts, principal, sessions.get(sandbox.id) ?? sandbox, activities),
  });

  router.unary(method.createSession, async (message, call) => {
    const { requestId, name, resources, setup, fork, allow, secrets, image } = message;
    if (fork) call.audit.rule = { action: "fork", lines: "each" };
    const asked = {
      requestId,
      name,
      image: chooseImage(parts.backend.sandboxes.images, image),
      size: {
        cpus: resources?.cpus ?? 0,
        memoryBytes: Number(resources?.memoryBytes ?? 0),
        diskBytes: Number(resources?.diskBytes ?? 0),
      },
      setup: { repos: setup?.repos ?? [], env: setup?.env ?? {} },
    };
    const request = fork ? await withForkSource(parts, call, asked, fork, message) : asked;
    const wholeSetup = await parts.network.withFence(call.principal, request.setup, { allow, secrets });
    const sandbox = await sessions.create(call.principal, { ...request, setup: wholeSetup });
    // A fork's line is about its source, since that is what has been copied.
    if (fork) call.audit.target = sandbox.id;
    else call.audit.session = sandbox;
    return { session: toMessage(parts, call.principal, sandbox) };
  });
  router.unary(method.getSession, async ({ session }, call) => respondWith(call, await sessions.find(call, session)));
  router.unary(method.refreshSession, async ({ session }, call) => {
    const sandbox = await sessions.find(call, session);
    return respondWith(call, sandbox, await askForActivities(sessions, agents, sandbox));
  });

  router.unary(method.listSessions, async (_request, { principal }) => ({
    sessions: sessions.list(principal).map((sandbox) => toMessage(parts, principal, sandbox)),
  }));
  router.unary(method.pauseSession, async ({ session }, call) => {
    const sandbox = await sessions.find(call, session);
    await parts.unpulled.beforePause(sandbox);
    await sessions.pause(sandbox, call.principal);
    return respondWith(call, sandbox);
  });
  router.unary(method.resumeSession, async ({ session }, call) => {
    const sandbox = await sessions.find(call, session);
    // Clients ask for this before most commands.
    if (!isStopped(sandbox)) call.audit.skip();
    await sessions.resume(sandbox, call.signal);
    return respondWith(call, sandbox);
  });
  router.unary(method.keepAwake, async ({ session, seconds }, call) => {
    const sandbox = await sessions.find(call, session);
    await sessions.keepAwake(sandbox, seconds * 1000);
    return respondWith(call, sandbox);
  });
  router.unary(method.deleteSession, async ({ session, onlyIfNeverReady }, call) => {
    const sandbox = await sessions.find(call, session);
    requireExactName(session, sandbox, call.principal.user);
    await sessions.remove(sandbox, call.principal, { onlyIfNeverReady });
    return {};
  });
  router.stream(method.watchSessions, (stream, call) => watch(parts, stream, call));
}

/** Keeps only the ids that have changed, so a slow reader costs at most one entry for each session. */
async function watch(
  parts: SessionServiceParts,
  stream: ServerStream<typeof method.watchSessions>,
  call: Call,
): Promise<void> {
  const { sessions, activities } = parts;
  const { principal, signal } = call;
  const { session } = await stream.first();
  const only = session ? await sessions.find(call, session) : undefined;
  const changed = new Set((only ? [only] : sessions.list(principal)).map(({ id }) => id));
  const known = new Set(changed);
  let nextChange = new Deferred();
  const visible = (id: string): Sandbox | undefined => {
    const sandbox = sessions.get(id);
    return sandbox && isVisibleTo(principal, sandbox) ? sandbox : undefined;
  };
  const onChange = (id: string): void => {
    // A deletion or an unshare is news only if the caller has been told of that session.
    if (!visible(id) && !known.has(id)) return;
    known.add(id);
    changed.add(id);
    nextChange.resolve();
  };
  const unwatch = sessions.watch(only?.id, onChange);
  const unwatchActivities = activities.watch((id) => {
    if (!only || id === only.id) onChange(id);
  });
  // The caller may be waiting for a change that it made through another replica.
  if (only) sessions.refresh(only).catch(() => {});
  try {
    let synced = false;
    for (;;) {
      const ids = nextBatch(parts, changed);
      for (const id of ids) changed.delete(id);
      const present = ids.flatMap((id) => visible(id) ?? []);
      const deletedIds = ids.filter((id) => !present.some((sandbox) => sandbox.id === id));
      for (const id of deletedIds) known.delete(id);
      if (changed.size === 0) synced = true;
      nextChange = new Deferred();
      await stream.write({
        sessions: present.map((sandbox) => toMessage(parts, principal, sandbox)),
        deletedIds,
        synced,
      });
      if (changed.size === 0) await abortable(finishesWithin(nextChange.promise, HEARTBEAT_INTERVAL_MS), signal);
    }
  } finally {
    nextChange.resolve();
    unwatch();
    unwatchActivities();
  }
}

function nextBatch({ sessions, activities }: SessionServiceParts, changed: Set<string>): string[] {
  const ids: string[] = [];
  let items = 0;
  for (const id of changed) {
    const sandbox = sessions.get(id);
    items += 1 + (sandbox ? activities.of(sandbox).length : 0);
    if (items > WATCH_BATCH_ITEMS) break;
    ids.push(id);
  }
  return ids;
}

function toMessage(
  parts: SessionServiceParts,
  caller: Principal,
  sandbox: Sandbox,
  activities: Activity[] = parts.activities.of(sandbox),
): SessionMessage {
  const { id, name, owner, size, runtime, isolated, whyNotIsolated, sharesHostNetwork, fenced, keepAwakeUntil } =
    sandbox;
  const { status, reason } = parts.sessions.statusOf(sandbox);
  return {
    id,
    name,
    owner,
    status: STATUSES[status],
    statusReason: reason,
    createdAt: timestampFromDate(sandbox.createdAt),
    resources: { cpus: size.cpus, memoryBytes: BigInt(size.memoryBytes), diskBytes: BigInt(size.diskBytes) },
    runtime,
    isolated,
    whyNotIsolated,
    sharesHostNetwork,
    fenced,
    keepAwakeUntil:
      keepAwakeUntil && keepAwakeUntil.getTime() > Date.now() ? timestampFromDate(keepAwakeUntil) : undefined,
    activities: activities
      .filter(({ terminal }) => maySeeTerminal(caller, terminal))
      .map((activity) => activityToMessage({ ...activity, noticeId: "" })),
    role: caller.roleIn(sandbox),
    image: sandbox.image?.name,
  };
}
