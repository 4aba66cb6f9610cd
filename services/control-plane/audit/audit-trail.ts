// Writes the audit trail to the log, and keeps its latest entries in memory for `netclode audit`.
import { printable } from "#lib/base/printable.js";
import type { Logger } from "#lib/host/logger.js";
import type { AuditEntry, AuditEvent } from "./audit-entry.js";

const MAX_ENTRIES = 20_000;
/** Refusals are kept apart, so that a stranger's calls cannot push out what users did. */
const MAX_REFUSALS = 5_000;
/** Anyone who can reach the port can cause these, and must not be able to fill the operator's disk. */
const MAX_ANONYMOUS_PER_MINUTE = 600;
const MAX_REPEATED_KINDS = 10_000;
const MAX_TEXT_LENGTH = 200;
const MINUTE_MS = 60_000;

export class AuditTrail {
  private readonly log: Logger;
  private readonly refusals = new Recent(MAX_REFUSALS);
  private readonly others = new Recent(MAX_ENTRIES);
  /** Set from the first event of a minute until its end. */
  private minute: { anonymous: number; written: Set<string> } | undefined;

  constructor(log: Logger) {
    // An operator who wants fewer lines about the service still gets these.
    this.log = log.child({}, { level: log.level === "silent" ? "silent" : "info" });
  }

  /** The trail has every entry from this time on. */
  get completeSince(): number {
    return Math.max(this.refusals.completeSince, this.others.completeSince);
  }

  record(event: AuditEvent): void {
    if (!event.user && ++this.thisMinute().anonymous > MAX_ANONYMOUS_PER_MINUTE) return;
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
    return [...this.others.entries, ...this.refusals.entries].sort((a, b) => a.at - b.at);
  }

  private write(event: AuditEvent): void {
    const fields = bounded(event);
    this.log.info(fields, "audit");
    (event.outcome === "refused" ? this.refusals : this.others).add({ at: Date.now(), ...fields });
  }

  private thisMinute(): { anonymous: number; written: Set<string> } {
    if (this.minute) return this.minute;
    const minute = { anonymous: 0, written: new Set<string>() };
    this.minute = minute;
    setTimeout(() => {
      this.minute = undefined;
      const leftOut = minute.anonymous - MAX_ANONYMOUS_PER_MINUTE;
      if (leftOut > 0) this.write({ action: "flood", outcome: "refused", target: `${leftOut} more calls in a minute` });
    }, MINUTE_MS).unref();
    return minute;
  }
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
