// Notices that an attach has gone quiet, long before its connection counts as dead, and finds out who is silent.

import { finishesWithin } from "#lib/base/waiting.js";
import { HEARTBEAT_INTERVAL_MS, SLOW_ANSWER_MS } from "#proto/limits.js";
import { SessionService } from "#proto/netclode/v1/session_pb.js";
import { type Session, shownName, toSession } from "../session.js";
import type { Rpc } from "../transport/rpc.js";
import type { Silence } from "./attach-options.js";

/** The first frame is due at once, and each later one after a heartbeat's interval. */
const LONGEST_GAP_MS = HEARTBEAT_INTERVAL_MS + SLOW_ANSWER_MS;
/** If the control plane does not answer a probe within this time, the network is reported as the cause. */
const PROBE_MS = 1_000;

export function agentSilenceAdvice(session: Session): string {
  const name = shownName(session);
  return `The agent of session ${name} does not answer. If that lasts, \`netclode sessions pause ${name}\` ends its processes and keeps its files, and the next command starts it afresh.`;
}

/** Watches one connection, until `signal` aborts. */
export class SilenceWatch {
  private silence: Silence | undefined;
  private heardAt: number | undefined;
  private timer: ReturnType<typeof setTimeout> | undefined;

  constructor(
    private readonly rpc: Rpc,
    private readonly session: Session,
    private readonly signal: AbortSignal,
    private readonly onChange: (silence: Silence | undefined) => void,
  ) {
    this.checkAfter(SLOW_ANSWER_MS);
    signal.addEventListener("abort", () => clearTimeout(this.timer));
  }

  /** Call for each frame. It is on a keystroke's path, so it sets no timer unless there was a silence. */
  heard(): void {
    this.heardAt = performance.now();
    if (this.timer === undefined) this.checkAfter(LONGEST_GAP_MS);
    if (this.silence === undefined) return;
    this.silence = undefined;
    this.onChange(undefined);
  }

  private checkAfter(ms: number): void {
    this.timer = setTimeout(() => {
      this.timer = undefined;
      const leftMs = (this.heardAt ?? -Infinity) + LONGEST_GAP_MS - performance.now();
      if (leftMs > 0) this.checkAfter(leftMs);
      else this.probe().catch(() => {});
    }, ms);
  }

  /** Asks the control plane about the session. If it answers that the session is ready, the agent is at fault. */
  private async probe(): Promise<void> {
    const { heardAt, signal } = this;
    const report = (silence: Silence): void => {
      if (this.heardAt !== heardAt || signal.aborted || silence === this.silence) return;
      this.silence = silence;
      this.onChange(silence);
    };
    const isReady = this.rpc.call(SessionService.method.getSession, { session: this.session.id }, { signal }).then(
      ({ session }) => toSession(session).status === "ready",
      () => false,
    );
    if (!(await finishesWithin(isReady, PROBE_MS))) report("link");
    report((await isReady) ? "agent" : "link");
  }
}
