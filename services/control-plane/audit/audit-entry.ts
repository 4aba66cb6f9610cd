// One line of the audit trail, and which lines a reader wants.
import { timestampMs } from "@bufbuild/protobuf/wkt";
import { MIN_ID_PREFIX_LENGTH } from "#lib/base/session-names.js";
import type { AuditFilter } from "#proto/netclode/v1/audit_pb.js";

/** `AuditEntry` in the API describes the fields. None may ever hold terminal data, a command or a secret's value. */
export interface AuditEvent {
  user?: string | undefined;
  action: string;
  session?: string | undefined;
  sessionName?: string | undefined;
  target?: string | undefined;
  outcome: "ok" | "refused" | "failed";
  reason?: string | undefined;
  tokenId?: string | undefined;
  from?: string | undefined;
  forwardedFor?: string | undefined;
}

export interface AuditEntry extends AuditEvent {
  /** In milliseconds since the epoch. */
  at: number;
}

export function matcherFor(filter: AuditFilter | undefined): (entry: AuditEntry) => boolean {
  const since = filter?.since ? timestampMs(filter.since) : 0;
  const user = filter?.user.trim().toLowerCase();
  const session = filter?.session.trim().toLowerCase();
  return (entry) => entry.at >= since && (!user || entry.user === user) && (!session || isAbout(entry, session));
}

function isAbout({ session = "", sessionName = "" }: AuditEntry, wanted: string): boolean {
  const name = sessionName.toLowerCase();
  if (name === wanted || name.endsWith(`/${wanted}`)) return true;
  return wanted.length >= MIN_ID_PREFIX_LENGTH && session.startsWith(wanted);
}
