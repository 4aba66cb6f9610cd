// Tools for waiting: abort signals, timeouts, retry delays and deferred promises.

import { SLOW_ANSWER_MS } from "#proto/limits.js";
import { NetclodeError } from "./errors.js";

/** The longest delay that a timer takes, which is about 24 days. */
export const MAX_TIMER_MS = 2 ** 31 - 1;

/** Calls `listener` once `signal` aborts, or at once if it already has. The returned function removes the listener. */
export function onAbort(signal: AbortSignal | undefined, listener: (error: NetclodeError) => void): () => void {
  const call = (): void => listener(NetclodeError.from(signal?.reason, "canceled"));
  if (signal?.aborted) call();
  else signal?.addEventListener("abort", call, { once: true });
  return () => signal?.removeEventListener("abort", call);
}

/** Settles as `work` does, or rejects as soon as `signal` aborts. The work itself goes on. */
export function abortable<T>(work: Promise<T>, signal: AbortSignal | undefined): Promise<T> {
  return new Promise((resolve, reject) => {
    const stopListening = onAbort(signal, reject);
    work.then(resolve, reject).finally(stopListening);
  });
}

export function sleep(ms: number, signal?: AbortSignal): Promise<void> {
  let timer: ReturnType<typeof setTimeout>;
  const elapsed = new Promise<void>((resolve) => {
    timer = setTimeout(resolve, ms);
  });
  return abortable(elapsed, signal).finally(() => clearTimeout(timer));
}

/** Waits for `work`, but for at most `ms`. Resolves to whether it finished in time. */
export async function finishesWithin(work: Promise<unknown>, ms: number): Promise<boolean> {
  const timer = new AbortController();
  try {
    return await Promise.race([work.then(() => true), sleep(ms, timer.signal).then(() => false)]);
  } finally {
    timer.abort();
  }
}

export interface TimeoutOptions {
  signal: AbortSignal | undefined;
  /** Called once if the work is slow, to tell the user what the wait is for. */
  onSlow(): void;
  timeoutMs: number;
  /** The message of the "timeout" error. */
  timeoutMessage: string;
}

/** Runs `work` with a signal that aborts when the caller's does, or when the time is up. */
export async function withTimeout<T>(options: TimeoutOptions, work: (signal: AbortSignal) => Promise<T>): Promise<T> {
  const { signal, onSlow, timeoutMs, timeoutMessage } = options;
  const controller = new AbortController();
  const stopListening = onAbort(signal, (error) => controller.abort(error));
  const notice = setTimeout(onSlow, SLOW_ANSWER_MS);
  const deadline = setTimeout(() => controller.abort(new NetclodeError("timeout", timeoutMessage)), timeoutMs);
  try {
    return await work(controller.signal);
  } finally {
    clearTimeout(notice);
    clearTimeout(deadline);
    stopListening();
  }
}

/** The delay before retry number `attempt`, from 0. It is jittered, so that clients do not all retry at once. */
export function backoffMs(attempt: number, firstMs: number, maxMs: number): number {
  return Math.min(maxMs, firstMs * 2 ** attempt) * (0.5 + Math.random() / 2);
}

/** A promise together with the means to settle it. A rejection that nobody awaits is not an error. */
export class Deferred<T = void> {
  resolve!: (value: T) => void;
  reject!: (error: unknown) => void;
  readonly promise = new Promise<T>((resolve, reject) => {
    this.resolve = resolve;
    this.reject = reject;
  });

  constructor() {
    this.promise.catch(() => {});
  }
}
