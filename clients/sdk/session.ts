// A session as programs see it. It is plain JSON, and is what the CLI prints with --json.
import { type Timestamp, timestampDate } from "@bufbuild/protobuf/wkt";
import { NetclodeError } from "../../lib/base/errors.js";
import { type Session as SessionMessage, SessionStatus as Status } from "../../proto/netclode/v1/session_pb.js";

export type SessionStatus = "starting" | "ready" | "pausing" | "paused" | "error";

export interface Session {
  id: string;
  name: string;
  owner: string;
  status: SessionStatus;
  /** What it waits for, why it failed or paused, or what went wrong while it started. May be empty. */
  statusReason: string;
  /** In ISO 8601, like every time here. */
  createdAt: string;
  /** Null where there is no limit, as on the local backend. */
  cpus: number | null;
  memoryBytes: number | null;
  diskBytes: number | null;
  /** False when the session is a plain folder of the host. */
  isolated: boolean;
  /** True when the session's ports are those of the control plane's machine. */
  sharesHostNetwork: boolean;
  keepAwakeUntil: string | null;
}

/** A session, or its name, OWNER/NAME, its id or a unique prefix of its id. */
export type SessionRef = string | Session;

const STATUSES: Readonly<Partial<Record<Status, SessionStatus>>> = {
  [Status.READY]: "ready",
  [Status.PAUSING]: "pausing",
  [Status.PAUSED]: "paused",
  [Status.ERROR]: "error",
};

export function refOf(session: SessionRef): string {
  return typeof session === "string" ? session : session.id;
}

export function isoTime(timestamp: Timestamp | undefined): string | null {
  return timestamp ? timestampDate(timestamp).toISOString() : null;
}

export function toSession(message: SessionMessage | undefined): Session {
  if (!message) throw new NetclodeError("internal", "The control plane's answer holds no session.");
  const { id, name, owner, status, statusReason, resources, isolated, sharesHostNetwork } = message;
  return {
    id,
    name,
    owner,
    status: STATUSES[status] ?? "starting",
    statusReason,
    createdAt: isoTime(message.createdAt) ?? "",
    cpus: resources?.cpus || null,
    memoryBytes: Number(resources?.memoryBytes) || null,
    diskBytes: Number(resources?.diskBytes) || null,
    isolated,
    sharesHostNetwork,
    keepAwakeUntil: isoTime(message.keepAwakeUntil),
  };
}
