// Measures a stream's round trip, and says whether that is long enough for predicting echoes to help.

/** The gap between the two keeps a link near the limit from turning prediction on and off. */
const SLOW_ABOVE_MS = 60;
const FAST_BELOW_MS = 40;
/** While the user types, the round trip is measured this often. */
const PING_INTERVAL_MS = 3_000;

export class RoundTrip {
  isSlow = false;
  /** The shorter of the last two round trips, since a busy machine can delay any single answer. */
  ms = 0;
  private lastMs = 0;
  private pingedAt = Number.NEGATIVE_INFINITY;
  private isWaiting = false;

  constructor(
    private readonly ping: () => void,
    private readonly now: () => number = () => performance.now(),
  ) {}

  /** A new stream has had its first answer after `answerMs`, which is at least one round trip. */
  noteStream(answerMs: number): void {
    this.pingedAt = this.now();
    if (this.isSlow || answerMs > SLOW_ABOVE_MS) this.measure();
  }

  noteDisconnect(): void {
    this.isWaiting = false;
  }

  noteInput(): void {
    if (!this.isWaiting && this.now() - this.pingedAt > PING_INTERVAL_MS) this.measure();
  }

  noteAnswer(): void {
    if (!this.isWaiting) return;
    this.isWaiting = false;
    const ms = this.now() - this.pingedAt;
    this.ms = Math.min(ms, this.lastMs);
    this.lastMs = ms;
    if (this.ms > SLOW_ABOVE_MS) this.isSlow = true;
    else if (ms < FAST_BELOW_MS) this.isSlow = false;
    else if (ms > SLOW_ABOVE_MS && !this.isSlow) this.measure();
  }

  private measure(): void {
    this.isWaiting = true;
    this.pingedAt = this.now();
    this.ping();
  }
}
