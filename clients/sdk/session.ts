// The Session type that every API area takes or returns. The calls that manage sessions are in sessions.ts.
import { NetclodeError } from "#lib/base/errors.js";
import { type Session as SessionMessage, SessionStatus as Status } from "#proto/netclode/v1/session_pb.js";
import { type Activity, toActivities } from "./activity.js";
import { isoTime } from "./time.js";

export type SessionStatus = "starting" | "ready" | "pausing" | "paused" | "error";

/** A worker can do all that an owner can, except delete, fork or share the session, or change its settings. */
export type SessionRole = "owner" | "admin" | "worker" | "watcher";

/** A session as it was when the call returned. It is plain JSON, and is what the CLI prints with --json. */
export interface Session {
  id: string;
  name: string;
  owner: string;
  /** What you may do in it. A watcher only sees its terminals. */
  role: SessionRole;
  status: SessionStatus;
  /** What the session waits for, why it failed or paused, or what went wrong while it started. It may be empty. */
  statusReason: string;
  /** In ISO 8601, like every time in the SDK. */
  createdAt: string;
  /** The limit on processor cores, or null if there is none. */
  cpus: number | null;
  /** The limit on memory, or null if there is none. */
  memoryBytes: number | null;
  /** The size of the session's disk, or null if there is no limit. */
  diskBytes: number | null;
  /** The name of its image, or null for the default one. */
  image: string | null;
  /** "kubernetes", "bubblewrap", "container" or "none". It is empty from a server that does not say. */
  runtime: string;
  /** False when the session is a plain folder of the host. */
  isolated: boolean;
  /** If it is not isolated, the cause, as far as that is known. Otherwise it is empty. */
  whyNotIsolated: string;
  /** True when the session's ports are those of the control plane's machine. */
  sharesHostNetwork: boolean;
  /** True when the session has network rules or secrets, and so reaches other hosts only through the gateway. */
  fenced: boolean;
  /** The time until which `sessions.keepAwake` holds off the idle pause, or null. */
  keepAwakeUntil: string | null;
  /** The most urgent of `activities`, or null if there is none. */
  activity: Activity | null;
  /** One for each terminal that has any, and for a few jobs. The most urgent comes first, and of equals the oldest. */
  activities: Activity[];
}

/** A session, or its name, OWNER/NAME, its id or a unique prefix of its id. */
export type SessionRef = string | Session;

const STATUSES: Readonly<Partial<Record<Status, SessionStatus>>> = {
  [Status.READY]: "ready",
  [Status.PAUSING]: "pausing",
  [Status.PAUSED]: "paused",
  [Status.ERROR]: "error",
};

/** Whether you may delete, fork and share the session, and change its settings. */
export function mayManage({ role }: Session): boolean {
  return role !== "worker" && role !== "watcher";
}

/** OWNER/NAME for a session that you reach through a share or a scoped token, and otherwise its name. */
export function shownName(session: Session): string {
  return mayManage(session) ? session.name : `${session.owner}/${session.name}`;
}

export function refOf(session: SessionRef): string {
  return typeof session === "string" ? session : session.id;
}

export function toSession(message: SessionMessage | undefined): Session {
  if (!message) throw new NetclodeError("internal", "The control plane's answer holds no session.");
  const { id, name, owner, status, statusReason, resources, isolated, sharesHostNetwork, fenced } = message;
  const activities = toActivities(message.activities);
  return {
    id,
    name,
    owner,
    // An older server shows a session only to those who may do everything with it.
    role: (message.role || "owner") as SessionRole,
    status: STATUSES[status] ?? "starting",
    statusReason,
    createdAt: isoTime(message.createdAt) ?? "",
    cpus: resources?.cpus || null,
    memoryBytes: Number(resources?.memoryBytes) || null,
    diskBytes: Number(resources?.diskBytes) || null,
    image: message.image || null,
    runtime: message.runtime,
    isolated,
    whyNotIsolated: message.whyNotIsolated,
    sharesHostNetwork,
    fenced,
    keepAwakeUntil: isoTime(message.keepAwakeUntil),
    activity: activities[0] ?? null,
    activities,
  };
}
