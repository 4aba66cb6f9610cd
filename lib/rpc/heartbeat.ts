// Keeps a connection or a stream from looking idle, and notices when the other end has gone silent.
import { NetclodeError } from "#lib/base/errors.js";
import { DEAD_CONNECTION_MS, HEARTBEAT_INTERVAL_MS } from "#proto/limits.js";

export interface HeartbeatOptions {
  /** Sends a sign of life. */
  beat(): void;
  /** Called once, after which the heartbeat has stopped. */
  dead(error: NetclodeError): void;
  silenceMs?: number;
}

/** Measures silence by the wall clock, so that a laptop that wakes from sleep gives up its old connections at once. */
export class Heartbeat {
  private heardAt = Date.now();
  private timer: ReturnType<typeof setTimeout>;

  constructor(private readonly options: HeartbeatOptions) {
    this.timer = setTimeout(() => this.tick(), HEARTBEAT_INTERVAL_MS);
  }

  /** Call this at each sign of life from the other end. */
  heard(): void {
    this.heardAt = Date.now();
  }

  stop(): void {
    clearTimeout(this.timer);
  }

  private tick(): void {
    const { silenceMs = DEAD_CONNECTION_MS } = this.options;
    const leftMs = this.heardAt + silenceMs - Date.now();
    if (leftMs <= 0) {
      this.options.dead(new NetclodeError("unavailable", `The link was silent for ${silenceMs / 1000} seconds.`));
      return;
    }
    this.timer = setTimeout(() => this.tick(), Math.min(leftMs, HEARTBEAT_INTERVAL_MS));
    this.options.beat();
  }
}
