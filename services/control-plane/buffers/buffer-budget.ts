// One bound for all the bytes that wait in the control plane: in windows, read-ahead, parts of messages and output.
//
// A stream may hold a whole window, 4 MiB, but nearly all hold nothing. So nothing is set aside for a call. What the
// calls really hold is summed while any holds something, and the answer grows firmer as the sum rises:
//
// 1. A user who holds much gets narrow HTTP/2 windows, so that their further streams hold little.
// 2. Near the bound, such a user's new transfers are refused.
// 3. Past the bound, the calls that hold most are ended, of the user who holds most.
import type { Http2Session } from "node:http2";
import { NetclodeError } from "../../../lib/base/errors.js";
import { formatBytes } from "../../../lib/base/units.js";
import type { Logger } from "../../../lib/host/logger.js";
import type { Meter, Metered } from "../../../lib/rpc/node/buffer-meter.js";
import { setStreamWindows } from "../../../lib/rpc/node/http2-settings.js";
import { KIB } from "../../../proto/limits.js";

/** A fast link brings a few MiB in this time, which is how far the sum can overshoot. */
const CHECK_MS = 20;
/** Shares of the bound. A user's windows narrow above the first, and widen again below the second. */
const NARROW_SHARE = 1 / 4;
const WIDEN_SHARE = 1 / 16;
/** Once all users together hold the first, one who holds the second can start no transfer. */
const CROWDED_SHARE = 3 / 4;
const HEAVY_SHARE = 1 / 16;
/** For all the requests that have shown no valid token. */
const STRANGERS_SHARE = 1 / 8;
/** What such a request counts for besides its bytes, since no limit on a user's calls covers it. */
const STRANGER_OVERHEAD_BYTES = 8 * KIB;
/** Ending a transfer that holds less gains too little to prefer it to a terminal. */
const STALLED_BYTES = 64 * KIB;
const STRANGERS = "";

export interface Claim {
  user: string;
  /** A copy, a command or a tunnel. Only these are ever refused, and they are the first to be ended. */
  isTransfer: boolean;
  /** Ends the call with `error` as its status, which reaches a client that is still reading. */
  end(error: NetclodeError): void;
}

/** The buffers of one request, from its first byte until its last has left. */
export interface Holding extends Meter {
  close(): void;
}

interface Entry {
  places: Metered[];
  claim?: Claim;
  /** Drops the request, with whatever it has yet to send. */
  reset(error: NetclodeError): void;
  wasEnded: boolean;
  /** At the last check. */
  bytes: number;
}

interface Account {
  bytes: number;
  entries: Entry[];
}

export class BufferBudget {
  private readonly entries = new Map<Meter, Entry>();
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

  /** Starts counting a request, as a stranger's until it is claimed. */
  open(reset: (error: NetclodeError) => void): Holding {
    const places: Metered[] = [];
    const holding: Holding = {
      add: (place) => {
        place.onTraffic = this.checkSoon;
        places.push(place);
        this.checkSoon();
      },
      close: () => this.entries.delete(holding),
    };
    this.entries.set(holding, { places, reset, wasEnded: false, bytes: 0 });
    this.checkSoon();
    return holding;
  }

  /** Counts `meter` against a user from now on. Throws "limit" if there is no room for another transfer of theirs. */
  claim(meter: Meter, claim: Claim): void {
    const entry = this.entries.get(meter);
    if (entry) entry.claim = claim;
    const own = this.accounts.get(claim.user)?.bytes ?? 0;
    if (claim.isTransfer && own >= this.maxBytes * HEAVY_SHARE && this.heldBytes >= this.maxBytes * CROWDED_SHARE) {
      throw new NetclodeError(
        "limit",
        `The control plane's buffers are nearly full, and your stalled or slow transfers hold ${formatBytes(own)} of ` +
          `their ${formatBytes(this.maxBytes)}. End some of them, or let them finish.`,
      );
    }
  }

  /** No timer runs while nothing is held. */
  private readonly checkSoon = (): void => {
    this.timer ??= setTimeout(() => this.check(), CHECK_MS).unref();
  };

  private check(): void {
    this.timer = undefined;
    this.measure();
    const strangers = this.accounts.get(STRANGERS);
    while (strangers && strangers.bytes > this.maxBytes * STRANGERS_SHARE) this.endOne(STRANGERS, strangers);
    while (this.heldBytes > this.maxBytes) {
      this.endOne(...[...this.accounts].reduce((a, b) => (b[1].bytes > a[1].bytes ? b : a)));
    }
    this.adjustWindows();
    if (this.accounts.size > 0 || this.narrowedConnections.size > 0) this.checkSoon();
  }

  private measure(): void {
    this.accounts = new Map();
    for (const entry of this.entries.values()) {
      const overhead = entry.claim ? 0 : STRANGER_OVERHEAD_BYTES;
      entry.bytes = entry.places.reduce((sum, { heldBytes }) => sum + heldBytes, overhead);
      if (entry.bytes === 0) continue;
      const user = entry.claim?.user ?? STRANGERS;
      const account = this.accounts.get(user) ?? { bytes: 0, entries: [] };
      account.bytes += entry.bytes;
      account.entries.push(entry);
      this.accounts.set(user, account);
    }
  }

  /** A call is first ended with the reason. If its client reads nothing and room is needed again, it is reset. */
  private endOne(user: string, account: Account): void {
    const entry = account.entries.reduce((a, b) => (goesBefore(b, a) ? b : a));
    account.entries.splice(account.entries.indexOf(entry), 1);
    account.bytes -= entry.bytes;
    // A terminal or a watch reconnects after "unavailable", and loses nothing.
    const error = new NetclodeError(
      entry.claim?.isTransfer ? "limit" : "unavailable",
      `The control plane's buffers of ${formatBytes(this.maxBytes)} are full, so it ended this call, which held ` +
        `${formatBytes(entry.bytes)} that nothing was reading. Run fewer transfers at once.`,
    );
    if (entry.claim && !entry.wasEnded) {
      this.log.warn({ user, heldBytes: entry.bytes }, "buffers are full, so a call was ended");
      entry.claim.end(error);
    } else {
      entry.reset(error);
    }
    entry.wasEnded = true;
  }

  private adjustWindows(): void {
    const heavy = [...this.accounts].filter(([user, { bytes }]) => {
      return user !== STRANGERS && bytes > this.maxBytes * (this.narrowedUsers.has(user) ? WIDEN_SHARE : NARROW_SHARE);
    });
    this.narrowedUsers = new Set(heavy.map(([user]) => user));
    const wanted = new Set<Http2Session>();
    for (const { claim, places } of heavy.length > 0 ? this.entries.values() : []) {
      if (!claim || !this.narrowedUsers.has(claim.user)) continue;
      for (const { connection } of places) if (connection) wanted.add(connection);
    }
    for (const connection of wanted) {
      if (this.narrowedConnections.has(connection)) continue;
      if (setStreamWindows(connection, "narrow")) this.narrowedConnections.add(connection);
    }
    for (const connection of this.narrowedConnections) {
      if (wanted.has(connection)) continue;
      if (setStreamWindows(connection, "wide")) this.narrowedConnections.delete(connection);
    }
  }
}

function goesBefore(a: Entry, b: Entry): boolean {
  return urgency(a) === urgency(b) ? a.bytes > b.bytes : urgency(a) > urgency(b);
}

/** What is left of an ended call goes first, then stalled transfers, and only then anything else. */
function urgency({ wasEnded, claim, bytes }: Entry): number {
  if (bytes < STALLED_BYTES) return 0;
  if (wasEnded) return 2;
  return claim?.isTransfer ? 1 : 0;
}
