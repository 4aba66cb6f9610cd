// Counts the hosts that a session asks for, and adds them to its stored log now and then.
import { messageOf } from "#lib/base/errors.js";
import { KeyedMutex } from "#lib/base/keyed-mutex.js";
import type { Visit } from "#lib/gateway/records.js";
import type { Logger } from "#lib/host/logger.js";
import { randomId } from "#lib/host/random-id.js";
import { formatTarget, type Target } from "#lib/network/target.js";
import type { Store } from "../backends/store.js";

/** Allowed and refused hosts each have this many places, so that neither kind can push the other out. */
export const MAX_VISITS = 250;
/** A gateway that is killed loses at most this much of the log. */
const STORE_DELAY_MS = 5_000;
const MAX_COUNT = 2 ** 32 - 1;
const MAX_LOGGED_HOSTS = 10;

export class Visits {
  private unstored = new VisitList();
  private timer: NodeJS.Timeout | undefined;
  private readonly writes = new KeyedMutex();

  constructor(
    private readonly id: string,
    private readonly backend: Pick<Store, "changeLog">,
    private readonly log: Logger,
  ) {}

  add({ host, port }: Target, allowed: boolean): void {
    this.unstored.add({ host, port, allowed, count: 1, lastAt: Date.now() });
    this.timer ??= setTimeout(() => this.store(), STORE_DELAY_MS);
  }

  /** It never throws. What cannot be stored now is tried again with the next visits. */
  store(): Promise<void> {
    clearTimeout(this.timer);
    this.timer = undefined;
    return this.writes.run(this.id, async () => {
      const added = this.unstored.latestFirst();
      if (added.length === 0) return;
      this.unstored = new VisitList();
      const writeId = randomId();
      try {
        await this.backend.changeLog(this.id, (stored) =>
          stored.writeId === writeId
            ? stored
            : { ...stored, writeId, visits: new VisitList([...added, ...stored.visits]).latestFirst() },
        );
        const hosts = added.filter(({ allowed }) => !allowed).map(formatTarget);
        if (hosts.length > 0) this.log.info({ hosts: hosts.slice(0, MAX_LOGGED_HOSTS) }, "hosts refused");
      } catch (error) {
        this.unstored = new VisitList([...this.unstored.latestFirst(), ...added]);
        this.log.warn({ reason: messageOf(error) }, "cannot store the network log");
      }
    });
  }
}

/** Sums the visits to each target, and keeps the latest. */
class VisitList {
  /** Both are by target, oldest first. */
  private readonly allowed = new Map<string, Visit>();
  private readonly refused = new Map<string, Visit>();

  constructor(latestFirst: Visit[] = []) {
    for (const visit of latestFirst.toReversed().sort((a, b) => a.lastAt - b.lastAt)) this.add(visit);
  }

  add(visit: Visit): void {
    const visits = visit.allowed ? this.allowed : this.refused;
    const key = formatTarget(visit);
    const count = Math.min(MAX_COUNT, visit.count + (visits.get(key)?.count ?? 0));
    // A Map keeps the order of insertion, so deleting first moves the target to the end.
    visits.delete(key);
    visits.set(key, { ...visit, count });
    const [oldest = ""] = visits.keys();
    if (visits.size > MAX_VISITS) visits.delete(oldest);
  }

  latestFirst(): Visit[] {
    return [...this.refused.values(), ...this.allowed.values()].reverse().sort((a, b) => b.lastAt - a.lastAt);
  }
}
