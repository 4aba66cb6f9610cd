// Bounds the memory of all the control plane's buffers together: HTTP/2 windows, read-ahead, and unsent output.
//
// A stream may hold a whole window of 4 MiB, but nearly all hold nothing. So no memory is reserved for a call. Instead,
// while any call holds something, the budget keeps summing what they really hold, and acts as the sum rises:
//
// 1. A user who holds much gets narrow HTTP/2 windows, so that their further streams hold little.
// 2. Near the bound, such a user's new transfers are refused.
// 3. Past the bound, it takes the user who holds most, and ends those of their calls that hold most.
import type { Http2Session } from "node:http2";
import { NetclodeError } from "#lib/base/errors.js";
import { formatBytes } from "#lib/base/units.js";
import { Deferred } from "#lib/base/waiting.js";
import type { Logger } from "#lib/host/logger.js";
import type { Meter, Metered } from "#lib/rpc/node/buffer-meter.js";
import { setStreamWindows } from "#lib/rpc/node/http2-settings.js";
import { KIB } from "#proto/limits.js";

/** A fast connection brings a few MiB in this time, which is how far the sum can overshoot. */
const CHECK_MS = 20;
/** Shares of the bound. A user's windows narrow above the first, and widen again below the second. */
const NARROW_SHARE = 1 / 4;
const WIDEN_SHARE = 1 / 16;
/** Once all users together hold the first, one who holds the second can start no transfer. */
const CROWDED_SHARE = 3 / 4;
const HEAVY_SHARE = 1 / 16;
/** For all the requests that have shown no valid token. */
const ANONYMOUS_SHARE = 1 / 8;
/** What such a request counts for besides its bytes, since no limit on a user's calls covers it. */
const ANONYMOUS_OVERHEAD_BYTES = 8 * KIB;
/** This many requests without buffers need no check. So a health probe does not wake an idle replica a second time. */
const FEW_REQUESTS = 16;
/** A transfer that holds this much is ended before any terminal. Ending a smaller one would gain too little. */
const STALLED_BYTES = 64 * KIB;
/** The account of the requests that have shown no valid token. No user has this name. */
const ANONYMOUS = "";

/** Whose call it is, once its token has been checked. */
export interface Owner {
  user: string;
  /** A copy, a command or a tunnel. Only these are ever refused, and they are the first to be ended. */
  isTransfer: boolean;
  /** Ends the call with `error` as its status, which reaches a client that is still reading. */
  end(error: NetclodeError): void;
}

/** The buffers of one request, from its first byte until its last has left. */
export interface BufferUse extends Meter {
  close(): void;
}

interface Entry {
  buffers: Metered[];
  owner?: Owner;
  /** Drops the request, with whatever it has yet to send. */
  reset(error: NetclodeError): void;
  wasEnded: boolean;
  /** Made only when something waits for the request to close. */
  closed?: Deferred;
  /** At the last check. */
  bytes: number;
}

interface Account {
  bytes: number;
  entries: Entry[];
}

export class BufferBudget {
  private readonly entries = new Map<Meter, Entry>();
  /**
   * The entries that held something at the last check, or have had traffic since. Only these are measured, so a check
   * takes no longer for thousands of idle terminals.
   */
  private readonly active = new Set<Entry>();
  /** By user, at the last check. Those who hold nothing are left out. */
  private accounts = new Map<string, Account>();
  private narrowedUsers = new Set<string>();
  private readonly narrowedConnections = new Set<Http2Session>();
  private timer: NodeJS.Timeout | undefined;

  constructor(
    private readonly maxBytes: number,
    private readonly log: Logger,
  ) {}

  /** At the last check. */
  get heldBytes(): number {
    return [...this.accounts.values()].reduce((sum, { bytes }) => sum + bytes, 0);
  }

  /** Starts counting a request. It is anonymous until `assign` is called. `reset` must drop it at once. */
  open(reset: (error: NetclodeError) => void): BufferUse {
    const entry: Entry = { buffers: [], reset, wasEnded: false, bytes: 0 };
    const onTraffic = (): void => {
      if (!this.entries.has(use)) return;
      this.active.add(entry);
      this.checkSoon();
    };
    const use: BufferUse = {
      add: (buffer) => {
        buffer.onTraffic = onTraffic;
        entry.buffers.push(buffer);
        onTraffic();
      },
      close: () => {
        entry.closed?.resolve();
        this.entries.delete(use);
        this.active.delete(entry);
      },
    };
    this.entries.set(use, entry);
    this.active.add(entry);
    if (this.active.size > FEW_REQUESTS) this.checkSoon();
    return use;
  }

  /** Counts `meter` against a user from now on. Throws "limit" if there is no room for another transfer of theirs. */
  assign(meter: Meter, owner: Owner): void {
    const entry = this.entries.get(meter);
    if (entry) entry.owner = owner;
    const own = this.accounts.get(owner.user)?.bytes ?? 0;
    if (owner.isTransfer && own >= this.maxBytes * HEAVY_SHARE && this.heldBytes >= this.maxBytes * CROWDED_SHARE) {
      throw new NetclodeError(
        "limit",
        `The control plane's buffers are nearly full, and your stalled or slow transfers hold ${formatBytes(own)} of ` +
          `their ${formatBytes(this.maxBytes)}. End some of them, or let them finish.`,
      );
    }
  }

  /** Resolves once the last byte of the request's response has left, or its client has gone. */
  async untilClosed(meter: Meter): Promise<void> {
    const entry = this.entries.get(meter);
    if (!entry) return;
    entry.closed ??= new Deferred();
    await entry.closed.promise;
  }

  /** No timer runs while nothing is held. */
  private checkSoon(): void {
    this.timer ??= setTimeout(() => this.check(), CHECK_MS).unref();
  }

  private check(): void {
    this.timer = undefined;
    this.measure();
    const anonymous = this.accounts.get(ANONYMOUS);
    while (anonymous && anonymous.bytes > this.maxBytes * ANONYMOUS_SHARE) this.endOne(ANONYMOUS, anonymous);
    while (this.heldBytes > this.maxBytes) {
      const [user, account] = [...this.accounts].reduce((a, b) => (b[1].bytes > a[1].bytes ? b : a));
      this.endOne(user, account);
    }
    this.adjustWindows();
    if (this.accounts.size > 0 || this.narrowedConnections.size > 0) this.checkSoon();
  }

  private measure(): void {
    this.accounts = new Map();
    for (const entry of this.active) {
      const overhead = entry.owner ? 0 : ANONYMOUS_OVERHEAD_BYTES;
      entry.bytes = entry.buffers.reduce((sum, { heldBytes }) => sum + heldBytes, overhead);
      if (entry.bytes === 0) {
        this.active.delete(entry);
        continue;
      }
      const user = entry.owner?.user ?? ANONYMOUS;
      const account = this.accounts.get(user) ?? { bytes: 0, entries: [] };
      account.bytes += entry.bytes;
      account.entries.push(entry);
      this.accounts.set(user, account);
    }
  }

  /** A call is first ended with the reason. If its client reads nothing and room is needed again, it is reset. */
  private endOne(user: string, account: Account): void {
    const entry = account.entries.reduce((a, b) => (shouldEndBefore(b, a) ? b : a));
    account.entries.splice(account.entries.indexOf(entry), 1);
    account.bytes -= entry.bytes;
    // A terminal or a watch reconnects after "unavailable", and loses nothing.
    const error = new NetclodeError(
      entry.owner?.isTransfer ? "limit" : "unavailable",
      `The control plane's buffers of ${formatBytes(this.maxBytes)} are full, so it ended this call, which held ` +
        `${formatBytes(entry.bytes)} that nothing was reading. Run fewer transfers at once.`,
    );
    if (entry.owner && !entry.wasEnded) {
      this.log.warn({ user, heldBytes: entry.bytes }, "buffers are full, so a call was ended");
      entry.owner.end(error);
    } else {
      entry.reset(error);
    }
    entry.wasEnded = true;
  }

  private adjustWindows(): void {
    const heavyUsers = new Set<string>();
    for (const [user, { bytes }] of this.accounts) {
      const share = this.narrowedUsers.has(user) ? WIDEN_SHARE : NARROW_SHARE;
      if (user !== ANONYMOUS && bytes > this.maxBytes * share) heavyUsers.add(user);
    }
    this.narrowedUsers = heavyUsers;
    const wanted = this.connectionsOf(heavyUsers);
    for (const connection of wanted) {
      if (this.narrowedConnections.has(connection)) continue;
      if (setStreamWindows(connection, "narrow")) this.narrowedConnections.add(connection);
    }
    for (const connection of this.narrowedConnections) {
      if (wanted.has(connection)) continue;
      if (setStreamWindows(connection, "wide")) this.narrowedConnections.delete(connection);
    }
  }

  private connectionsOf(users: Set<string>): Set<Http2Session> {
    const connections = new Set<Http2Session>();
    if (users.size === 0) return connections;
    for (const { owner, buffers } of this.entries.values()) {
      if (!owner || !users.has(owner.user)) continue;
      for (const { connection } of buffers) if (connection) connections.add(connection);
    }
    return connections;
  }
}

function shouldEndBefore(a: Entry, b: Entry): boolean {
  return endingPriority(a) === endingPriority(b) ? a.bytes > b.bytes : endingPriority(a) > endingPriority(b);
}

/** What is left of an ended call goes first, then stalled transfers, and only then anything else. */
function endingPriority({ wasEnded, owner, bytes }: Entry): number {
  if (bytes < STALLED_BYTES) return 0;
  if (wasEnded) return 2;
  return owner?.isTransfer ? 1 : 0;
}
