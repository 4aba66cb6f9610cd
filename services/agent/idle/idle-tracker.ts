// Tracks how long nobody and nothing has used the sandbox. Open calls, terminal output and running programs are use.
//
// Only programs need looking for. The tracker looks when it is asked. While someone watches, it also looks whenever the
// sandbox could have become idle, going by the last look. With no watcher, or once it is idle, no timer runs.

/** Timers overflow at 24 days. */
const MAX_WAIT_MS = 86_400_000;

export interface IdleTrackerOptions {
  /** When a terminal last printed something, in milliseconds since the epoch. */
  lastOutputAt(): number;
  hasUserWork(): boolean;
  /** Called when `hasUserWork` throws. The sandbox then counts as in use until the next look. */
  onError(error: unknown): void;
  /** Called with the first state, and then with each change. */
  onChange(isIdle: boolean): void;
}

export class IdleTracker {
  private openCalls = 0;
  private lastUsedAt = Date.now();
  /** Whether the last look found a program at work. */
  private hadWork = false;
  private isIdle: boolean | undefined;
  private readonly watchers = new Set<{ idleAfterMs: number }>();
  private timer: NodeJS.Timeout | undefined;

  constructor(private readonly options: IdleTrackerOptions) {}

  /** Counts the sandbox as in use until `call` has ended. */
  async during<Result>(call: Promise<Result>): Promise<Result> {
    this.openCalls++;
    if (this.isIdle) this.update(0);
    try {
      return await call;
    } finally {
      this.openCalls--;
      this.lastUsedAt = Date.now();
    }
  }

  /** Looks at the user's programs, and returns how long the sandbox has been left alone. */
  measureIdleMs(): number {
    const hasWork = this.lookForWork();
    // Work that was seen last time may have ended only a moment ago.
    if (this.openCalls > 0 || hasWork || this.hadWork) this.lastUsedAt = Date.now();
    this.hadWork = hasWork;
    const idleMs = this.msSinceKnownUse();
    this.update(idleMs);
    return idleMs;
  }

  /** Has the sandbox count as idle once it has been left alone for `idleAfterMs`. The result ends the watch. */
  watch(idleAfterMs: number): () => void {
    const watcher = { idleAfterMs };
    this.watchers.add(watcher);
    const quietMs = this.msSinceKnownUse();
    if (quietMs >= this.shortestWatchMs()) this.measureIdleMs();
    else this.update(quietMs);
    return () => {
      this.watchers.delete(watcher);
      if (this.watchers.size === 0) clearTimeout(this.timer);
    };
  }

  /** Reports a change of state, and sets the timer for the next look. */
  private update(idleMs: number): void {
    const leftMs = this.shortestWatchMs() - idleMs;
    const isIdle = leftMs <= 0;
    clearTimeout(this.timer);
    if (!isIdle && this.watchers.size > 0) {
      this.timer = setTimeout(() => this.measureIdleMs(), Math.min(leftMs, MAX_WAIT_MS));
    }
    if (isIdle === this.isIdle) return;
    this.isIdle = isIdle;
    this.options.onChange(isIdle);
  }

  private lookForWork(): boolean {
    try {
      return this.options.hasUserWork();
    } catch (error) {
      this.options.onError(error);
      return true;
    }
  }

  private msSinceKnownUse(): number {
    return Math.max(0, Date.now() - Math.max(this.lastUsedAt, this.options.lastOutputAt()));
  }

  /** Infinite when nobody watches. */
  private shortestWatchMs(): number {
    return Math.min(...[...this.watchers].map(({ idleAfterMs }) => idleAfterMs));
  }
}
