// Writes the audit trail to the log, and keeps its latest entries in memory for `netclode audit`.
import { printable } from "#lib/base/printable.js";
import type { Logger } from "#lib/host/logger.js";
import type { AuditEntry, AuditEvent } from "./audit-entry.js";

const MAX_ENTRIES = 20_000;
/** Refusals, and what outsiders do, are kept apart, so that they cannot push out what users did. */
const MAX_APART = 5_000;
/** For each link or ended token, and for all unknown callers together. None may fill the operator's disk. */
const MAX_OUTSIDER_LINES_PER_MINUTE = 600;
const MAX_REPEATED_KINDS = 10_000;
const MAX_TEXT_LENGTH = 200;
const MINUTE_MS = 60_000;

interface Minute {
  /** The events of outsiders, by their token's id. */
  counts: Map<string | undefined, number>;
  /** The repeated events that have their line. */
  written: Set<string>;
}

export class AuditTrail {
  private readonly log: Logger;
  private readonly apart = new Recent(MAX_APART);
  private readonly others = new Recent(MAX_ENTRIES);
  /** Set from the first event of a minute until its end. */
  private minute: Minute | undefined;

  constructor(log: Logger) {
    // An operator who wants fewer lines about the service still gets these.
    this.log = log.child({}, { level: log.level === "silent" ? "silent" : "info" });
  }

  /** The trail has every entry from this time on. */
  get completeSince(): number {
    return Math.max(this.apart.completeSince, this.others.completeSince);
  }

  record(event: AuditEvent): void {
    if (isOutsiders(event)) {
      const { counts } = this.thisMinute();
      const count = (counts.get(event.tokenId) ?? 0) + 1;
      counts.set(event.tokenId, count);
      if (count > MAX_OUTSIDER_LINES_PER_MINUTE) return;
    }
    this.write(event);
  }

  /** For what a client does many times a minute, such as reading a file. Equal events make one line in each minute. */
  recordRepeated(event: AuditEvent): void {
    const { written } = this.thisMinute();
    const key = JSON.stringify(bounded(event));
    if (written.has(key)) return;
    if (written.size < MAX_REPEATED_KINDS) written.add(key);
    this.record(event);
  }

  /** Oldest first. */
  entries(): AuditEntry[] {
    return [...this.others.entries, ...this.apart.entries].sort((a, b) => a.at - b.at);
  }

  private write(event: AuditEvent): void {
    const fields = bounded(event);
    this.log.info(fields, "audit");
    (event.outcome === "refused" || isOutsiders(event) ? this.apart : this.others).add({ at: Date.now(), ...fields });
  }

  private thisMinute(): Minute {
    if (this.minute) return this.minute;
    const minute: Minute = { counts: new Map(), written: new Set() };
    this.minute = minute;
    setTimeout(() => {
      this.minute = undefined;
      for (const [tokenId, count] of minute.counts) {
        const leftOut = count - MAX_OUTSIDER_LINES_PER_MINUTE;
        if (leftOut > 0)
          this.write({ tokenId, action: "flood", outcome: "refused", target: `${leftOut} more calls in a minute` });
      }
    }, MINUTE_MS).unref();
    return minute;
  }
}

/** Whether its caller has no account, or no token that works. */
function isOutsiders({ user, reason }: AuditEvent): boolean {
  return !user || user.startsWith("link:") || reason === "unauthenticated";
}

/** Cuts the fields that a client can write. Of X-Forwarded-For, the end is what the operator's proxies have added. */
function bounded({ target, forwardedFor, ...rest }: AuditEvent): AuditEvent {
  return {
    ...rest,
    target: target ? printable(target, MAX_TEXT_LENGTH) : undefined,
    forwardedFor: forwardedFor ? printable(forwardedFor.slice(-MAX_TEXT_LENGTH)) : undefined,
  };
}

/** The latest entries, up to a number. */
class Recent {
  readonly entries: AuditEntry[] = [];
  completeSince = Date.now();

  constructor(private readonly max: number) {}

  add(entry: AuditEntry): void {
    // Dropping a hundredth at a time spares moving all the others for each entry.
    const dropped = this.entries.length >= this.max ? this.entries.splice(0, this.max / 100).at(-1) : undefined;
    if (dropped) this.completeSince = dropped.at + 1;
    this.entries.push(entry);
  }
}
