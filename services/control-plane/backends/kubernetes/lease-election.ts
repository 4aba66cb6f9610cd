// Elects, through a Lease, the one replica that does automatic work.
// Two leaders at once would waste effort but do no harm, since each automatic write has a precondition.
import { randomUUID } from "node:crypto";
import { hostname } from "node:os";
import { hasReason, messageOf } from "#lib/base/errors.js";
import { finishesWithin } from "#lib/base/waiting.js";
import type { Api, Stored } from "#lib/cluster/api.js";
import { Informer } from "#lib/cluster/informer.js";
import { labelsFor } from "#lib/cluster/objects.js";
import type { Logger } from "#lib/host/logger.js";
import type { Leadership, LeaderTask } from "../backend.js";

const LEASE_NAME = "netclode-leader";
const LEASE_MS = 30_000;
const RENEW_MS = 10_000;
/** Shorter than the lease, so that a leader that is cut off stops before another starts. */
const STEP_DOWN_MS = 25_000;
const RELEASE_MS = 2_000;

export class LeaseElection implements Leadership {
  private readonly identity = `${hostname()}_${randomUUID().slice(0, 8)}`;
  private readonly tasks: LeaderTask[] = [];
  private readonly leases: Informer<"leases">;
  private readonly stopping = new AbortController();
  /** Set while this replica leads. */
  private term: AbortController | undefined;
  private stepDown: NodeJS.Timeout | undefined;
  private nextCampaign: NodeJS.Timeout | undefined;
  /** When the lease last changed, by this replica's own clock, as clocks differ between nodes. */
  private changedAt = performance.now();
  private lastCampaign = Promise.resolve();

  constructor(
    private readonly api: Api,
    private readonly log: Logger,
  ) {
    this.leases = new Informer(
      api,
      "leases",
      { fieldSelector: `metadata.name=${LEASE_NAME}` },
      log,
      (lease, isGone) => {
        this.changedAt = performance.now();
        if (isGone || !lease.spec?.holderIdentity) this.campaign();
        else if (lease.spec.holderIdentity !== this.identity) this.follow();
      },
      // If this watch goes silent, the next try to take the lease is refused, and reads it afresh.
      "relaxed",
    );
  }

  async start(): Promise<void> {
    await this.leases.start();
    await this.campaign();
  }

  lead(task: LeaderTask): void {
    this.tasks.push(task);
    if (this.term) task(this.term.signal);
  }

  /** Hands the lease back, so that another replica takes over at once. */
  async stop(): Promise<void> {
    this.stopping.abort();
    clearTimeout(this.nextCampaign);
    const release = async (): Promise<void> => {
      await this.lastCampaign;
      const lease = this.leases.get(LEASE_NAME);
      if (lease?.spec?.holderIdentity === this.identity) await this.api.replace("leases", { ...lease, spec: {} });
    };
    this.endTerm();
    await finishesWithin(release(), RELEASE_MS).catch(() => {});
  }

  private follow(): void {
    this.endTerm();
    this.scheduleCampaign();
  }

  /** How much longer another replica holds the lease, unless it renews it. Zero if none does. */
  private heldByOtherMs(): number {
    const holder = this.leases.get(LEASE_NAME)?.spec?.holderIdentity;
    if (!holder || holder === this.identity) return 0;
    return Math.max(0, this.changedAt + LEASE_MS - performance.now());
  }

  /** A replica that follows tries only when the lease runs out, so each renewal by the leader puts that off. */
  private scheduleCampaign(): void {
    clearTimeout(this.nextCampaign);
    const waitMs = this.heldByOtherMs() || RENEW_MS;
    if (!this.stopping.signal.aborted) this.nextCampaign = setTimeout(() => this.campaign(), waitMs);
  }

  /** Tries once to take or renew the lease, after any earlier try has finished. It never rejects. */
  private campaign(): Promise<void> {
    this.lastCampaign = this.lastCampaign.then(async () => {
      this.scheduleCampaign();
      try {
        if (!this.stopping.signal.aborted) await this.takeOrRenew();
      } catch (error) {
        if (hasReason(error, "conflict", "not-found")) await this.leases.fetch(LEASE_NAME).catch(() => {});
        else this.log.warn({ reason: messageOf(error) }, "lease not renewed");
      }
    });
    return this.lastCampaign;
  }

  private async takeOrRenew(): Promise<void> {
    if (this.heldByOtherMs() > 0) return;
    const lease = this.leases.get(LEASE_NAME);
    // The API insists on microseconds.
    const renewTime = new Date().toISOString().replace("Z", "000Z") as unknown as Date;
    const spec = { holderIdentity: this.identity, leaseDurationSeconds: LEASE_MS / 1000, renewTime };
    const stored: Stored<"leases"> = lease
      ? await this.api.replace("leases", { ...lease, spec })
      : await this.api.ensure("leases", { metadata: { name: LEASE_NAME, labels: labelsFor() }, spec });
    this.leases.observe(stored);
    if (stored.spec?.holderIdentity !== this.identity || this.stopping.signal.aborted) return;
    clearTimeout(this.stepDown);
    this.stepDown = setTimeout(() => this.endTerm(), STEP_DOWN_MS);
    if (this.term) return;
    this.term = new AbortController();
    this.log.info("leading");
    for (const task of this.tasks) task(this.term.signal);
  }

  private endTerm(): void {
    clearTimeout(this.stepDown);
    this.term?.abort();
    this.term = undefined;
  }
}
