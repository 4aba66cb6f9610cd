// Has each unfinished fork's home filled by its copier, and then starts the session.
// Every replica does this for every fork: the copier does the work once, and each replica sees its progress.
import { hasReason, messageOf } from "#lib/base/errors.js";
import { printable } from "#lib/base/printable.js";
import { onAbort, sleep } from "#lib/base/waiting.js";
import type { Logger } from "#lib/host/logger.js";
import { CopierService } from "#proto/netclode/v1/copier_pb.js";
import type { Backend } from "../backends/backend.js";
import type { Sandbox, Sandboxes } from "../backends/sandboxes.js";
import { answersTo, withCopier } from "../snapshots/copier-calls.js";

/** How often a copy is begun, if its copier keeps dying. */
const MAX_ATTEMPTS = 4;
const RETRY_MS = 1_000;
/** Long enough for whoever waits for a failed fork to learn why it failed. */
const KEEP_FAILED_MS = 10_000;

interface Attempt {
  controller: AbortController;
  progress: string;
}

export class Forker {
  /** By session id. */
  private readonly attempts = new Map<string, Attempt>();

  constructor(
    private readonly backend: Backend,
    private readonly log: Logger,
    private readonly onProgress: (id: string) => void,
  ) {}

  /** Empty unless the session's home is being copied. */
  progressOf(id: string): string {
    return this.attempts.get(id)?.progress ?? "";
  }

  /** Starts or stops following the session's copy, as its state now demands. */
  update(id: string): void {
    const sandbox = this.backend.sandboxes.get(id);
    const isWanted = sandbox?.unfinishedFork !== undefined && sandbox.state.kind !== "failed";
    const current = this.attempts.get(id);
    if (isWanted && current) return;
    current?.controller.abort();
    this.attempts.delete(id);
    if (!isWanted) return;
    const attempt = { controller: new AbortController(), progress: "" };
    this.attempts.set(id, attempt);
    this.follow(sandbox, attempt).catch(() => {});
  }

  close(): void {
    for (const { controller } of this.attempts.values()) controller.abort();
    this.attempts.clear();
  }

  private async follow(sandbox: Sandbox, attempt: Attempt): Promise<void> {
    const { id } = sandbox;
    const { sandboxes } = this.backend;
    const { signal } = attempt.controller;
    const failure = await this.copy(sandbox, signal, (text) => {
      attempt.progress = printable(text, 200);
      this.onProgress(id);
    });
    if (failure) this.log.warn({ session: id, reason: failure }, "fork failed");
    else this.log.info({ session: id, source: sandbox.unfinishedFork?.id }, "fork copied");
    for (;;) {
      try {
        return await (failure ? sandboxes.failFork(id, failure) : sandboxes.finishFork(id));
      } catch (error) {
        this.log.warn({ session: id, reason: messageOf(error) }, "fork's outcome not stored");
        await sleep(RETRY_MS, signal);
      }
    }
  }

  /** Returns why the copy failed, or "". */
  private async copy(sandbox: Sandbox, signal: AbortSignal, onProgress: (text: string) => void): Promise<string> {
    const request = { snapshot: sandbox.unfinishedFork?.snapshot ?? "" };
    for (let attempt = 1; ; attempt++) {
      try {
        await withCopier(this.backend.copiers, sandbox, { signal, onProgress }, async (copier) => {
          for await (const { progress } of answersTo(copier, CopierService.method.fork, request, signal)) {
            onProgress(progress);
          }
        });
        return "";
      } catch (error) {
        signal.throwIfAborted();
        const mayPass = hasReason(error, "unavailable");
        if (!mayPass || attempt === MAX_ATTEMPTS) return `Its files could not be copied. ${messageOf(error)}`;
        await sleep(RETRY_MS * (attempt - 1), signal);
      }
    }
  }
}

/** A failed fork has never run, and holds nothing. Only the leader runs this, until `signal` aborts. */
export function removeFailedForks(sandboxes: Sandboxes, log: Logger, signal: AbortSignal): void {
  const doomed = new Set<string>();
  const hasFailed = (id: string): boolean => {
    const sandbox = sandboxes.get(id);
    return sandbox?.unfinishedFork !== undefined && sandbox.state.kind === "failed";
  };
  const removeIfFailed = async (id: string): Promise<void> => {
    if (doomed.has(id) || !hasFailed(id)) return;
    doomed.add(id);
    while (hasFailed(id) && !signal.aborted) {
      try {
        await sleep(KEEP_FAILED_MS, signal);
        if (hasFailed(id)) await sandboxes.remove(id, { onlyIfNeverReady: true });
      } catch (error) {
        if (!signal.aborted) log.warn({ session: id, reason: messageOf(error) }, "cannot delete a failed fork");
      }
    }
    doomed.delete(id);
  };
  onAbort(signal, sandboxes.watch(removeIfFailed));
  for (const { id } of sandboxes.list()) void removeIfFailed(id);
}
