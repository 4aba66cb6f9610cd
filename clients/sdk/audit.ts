// Reading who did what.

import { timestampFromMs } from "@bufbuild/protobuf/wkt";
import { AuditService, type AuditEntry as EntryMessage } from "#proto/netclode/v1/audit_pb.js";
import { refOf, type SessionRef } from "./session.js";
import { parseSince } from "./since.js";
import { isoTime } from "./time.js";
import type { CallOptions, Rpc } from "./transport/rpc.js";

export interface AuditEntry {
  at: string;
  /** A user's name, or "link:" and a link's id. Null if the caller could not be told. */
  user: string | null;
  /** Such as "attach", "exec" or "share". */
  action: string;
  /** The session's id, or null. */
  session: string | null;
  outcome: "ok" | "refused" | "failed";
  /** OWNER/NAME, or null. */
  sessionName: string | null;
  /** What else it was done to, such as a terminal, a user or a secret's name, or null. */
  target: string | null;
  /** The error's reason, or null. */
  reason: string | null;
  tokenId: string | null;
  /** The address that connected, or "socket" for the local control plane's own user. */
  from: string | null;
  /** The header X-Forwarded-For, or null. Only what the operator's own proxies have added to it can be trusted. */
  forwardedFor: string | null;
}

export interface AuditTrail {
  /** Oldest first. */
  entries: AuditEntry[];
  /** The replicas hold every entry of theirs from this time on. Earlier ones may be only in their logs. */
  completeSince: string;
  /** A sentence for each replica whose entries are missing. */
  warnings: string[];
}

export interface ReadAuditOptions extends CallOptions {
  /** A time, or text: a time in ISO 8601, or how long ago, such as "2h". Default: as far back as the replicas have. */
  since?: Date | string | undefined;
  /** Only this user's entries. Default: everyone's. */
  user?: string | undefined;
  /** Only the entries about this session, which may have been deleted. Default: all. */
  session?: SessionRef | undefined;
}

/** The audit trail, for admins. */
export class Audit {
  /** @internal */
  constructor(private readonly rpc: Rpc) {}

  /** Returns the entries that the replicas of the control plane still have in memory. Their logs are the record. */
  async read({ since, user, session, signal }: ReadAuditOptions = {}): Promise<AuditTrail> {
    const filter = {
      since: since ? timestampFromMs(parseSince(since).getTime()) : undefined,
      user,
      session: session && refOf(session),
    };
    await this.rpc.require("teams", { signal });
    const stream = await this.rpc.open(AuditService.method.readAudit, { signal, isBulk: true });
    stream.send({ filter });
    stream.channel.end();
    const trail: AuditTrail = { entries: [], completeSince: "", warnings: [] };
    for await (const { entries, completeSince, warnings } of stream) {
      trail.entries.push(...entries.map(toEntry));
      trail.completeSince ||= isoTime(completeSince) ?? "";
      trail.warnings.push(...warnings);
    }
    return trail;
  }
}

function toEntry(message: EntryMessage): AuditEntry {
  const { at, user, action, session, outcome, sessionName, target, reason, tokenId, from, forwardedFor } = message;
  return {
    at: isoTime(at) ?? "",
    user: user || null,
    action,
    session: session || null,
    outcome: outcome as AuditEntry["outcome"],
    sessionName: sessionName || null,
    target: target || null,
    reason: reason || null,
    tokenId: tokenId || null,
    from: from || null,
    forwardedFor: forwardedFor || null,
  };
}
