// Bounds how often something is done, without ever losing the last request for it.

export class Throttle {
  /** Set while the gap after a run lasts. */
  private timer: ReturnType<typeof setTimeout> | undefined;
  private isRequested = false;

  constructor(
    private readonly gapMs: number,
    private readonly run: () => void,
  ) {}

  /** Runs at once, unless the last run was less than the gap ago. All requests in the gap share one run at its end. */
  request(): void {
    if (this.timer) {
      this.isRequested = true;
      return;
    }
    this.isRequested = false;
    this.timer = setTimeout(() => {
      this.timer = undefined;
      if (this.isRequested) this.request();
    }, this.gapMs);
    this.run();
  }

  /** Drops a request that is waiting. */
  cancel(): void {
    clearTimeout(this.timer);
    this.timer = undefined;
  }
}
