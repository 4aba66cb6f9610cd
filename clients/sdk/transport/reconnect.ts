// The one reconnect loop, for every stream that must outlive its connection.
import { hasReason, NetclodeError } from "#lib/base/errors.js";
import { backoffMs, Deferred, finishesWithin, onAbort } from "#lib/base/waiting.js";
import { Heartbeat } from "#lib/rpc/heartbeat.js";

const FIRST_DELAY_MS = 50;
const MAX_DELAY_MS = 3_000;
/** A connection that breaks sooner than this does not reset the backoff. */
const STABLE_MS = 2_000;

/** One try at connecting, and then the life of that connection. */
export interface Attempt {
  /** Aborts when the connection has been silent for too long, or the loop is suspended or stopped. */
  signal: AbortSignal;
  /** Call for everything that arrives. */
  heard(): void;
  /** Set this to send a heartbeat when one is due. */
  sendHeartbeat?: () => void;
}

export class ReconnectLoop {
  private current: AbortController | undefined;
  private wake = new Deferred();
  private isSuspended = false;
  /** Set when `suspend` has ended the current attempt, even if `resume` followed at once. */
  private wasDropped = false;

  /**
   * Runs `connect` again after each failure that a broken connection could explain, until it returns, fails for good
   * or `signal` aborts. `onBreak` is called with each such failure, and may throw to give up.
   */
  async run<Result>(
    connect: (attempt: Attempt) => Promise<Result>,
    onBreak: (error: NetclodeError) => void,
    signal: AbortSignal | undefined,
  ): Promise<Result> {
    const stopListening = onAbort(signal, (error) => {
      this.current?.abort(error);
      this.wake.resolve();
    });
    let failures = 0;
    try {
      for (;;) {
        if (signal?.aborted) throw NetclodeError.from(signal.reason, "canceled");
        this.wake = new Deferred();
        if (this.isSuspended) {
          await this.wake.promise;
          continue;
        }
        const startedAt = Date.now();
        this.wasDropped = false;
        try {
          return await this.attempt(connect);
        } catch (error) {
          if (signal?.aborted || this.wasDropped) continue;
          // A proxy that is being reloaded may answer 404, which arrives as "unsupported".
          if (!hasReason(error, "unavailable", "unsupported", "timeout", "internal")) throw error;
          onBreak(error);
        }
        if (Date.now() - startedAt > STABLE_MS) failures = 0;
        await finishesWithin(this.wake.promise, backoffMs(failures, FIRST_DELAY_MS, MAX_DELAY_MS));
        failures++;
      }
    } finally {
      stopListening();
    }
  }

  /** Drops the connection and runs no timer until `resume`, as for a page that is hidden. */
  suspend(): void {
    this.isSuspended = true;
    this.wasDropped = true;
    this.current?.abort(new NetclodeError("unavailable", "The connection was suspended."));
  }

  /** Ends a suspension, or the wait before the next try. */
  resume(): void {
    this.isSuspended = false;
    this.wake.resolve();
  }

  private async attempt<Result>(connect: (attempt: Attempt) => Promise<Result>): Promise<Result> {
    const controller = new AbortController();
    const heartbeat = new Heartbeat({
      beat: () => attempt.sendHeartbeat?.(),
      dead: (error) => controller.abort(error),
    });
    const attempt: Attempt = { signal: controller.signal, heard: () => heartbeat.heard() };
    this.current = controller;
    try {
      return await connect(attempt);
    } finally {
      heartbeat.stop();
      controller.abort();
    }
  }
}
