// Has a copier restore a snapshot. A whole home is restored only while its session is paused.
import { NetclodeError } from "#lib/base/errors.js";
import { onAbort, sleep } from "#lib/base/waiting.js";
import type { Http2Connection } from "#lib/rpc/node/http2-connection.js";
import { CopierService } from "#proto/netclode/v1/copier_pb.js";
import {
  type RestoreSnapshotRequest,
  type RestoreSnapshotResponse,
  SnapshotService,
} from "#proto/netclode/v1/snapshot_pb.js";
import type { Backend } from "../backends/backend.js";
import type { Sandbox, Sandboxes } from "../backends/sandboxes.js";
import { answersTo, withCopier } from "./copier-calls.js";
import type { SnapshotNotes } from "./snapshot-notes.js";

const PAUSE_REASON = "It was paused so that its home could be restored.";
const PAUSE_TIMEOUT_MS = 120_000;
const CHECK_MS = 50;

export interface RestoreOptions {
  /** It has no effect once files may have begun to change. */
  signal: AbortSignal;
  onProgress(text: string): void;
  /** Takes the copier's messages other than progress. */
  onAnswer(answer: RestoreSnapshotResponse): void;
}

export async function restoreSnapshot(
  { sandboxes, copiers }: Backend,
  notes: SnapshotNotes,
  sandbox: Sandbox,
  request: RestoreSnapshotRequest,
  options: RestoreOptions,
): Promise<void> {
  const { onProgress, onAnswer } = options;
  const controller = new AbortController();
  const { signal } = controller;
  const stopListening = onAbort(options.signal, (error) => controller.abort(error));
  const use = <Result>(work: (copier: Http2Connection) => Promise<Result>): Promise<Result> =>
    withCopier(copiers, sandbox, { signal, onProgress }, work);
  const restore = (): Promise<void> =>
    use(async (copier) => {
      for await (const answer of answersTo(copier, SnapshotService.method.restoreSnapshot, request, signal)) {
        if (answer.progress) onProgress(answer.progress);
        if (!answer.undo && !answer.warning) continue;
        stopListening();
        onAnswer(answer);
      }
    });

  if (!request.home) return restore();
  await use((copier) => copier.call(CopierService.method.checkRestore, { restore: request }, { signal }));
  let wasRunning = false;
  try {
    await notes.whileHeld(sandbox, async () => {
      const kind = (await sandboxes.refresh(sandbox.id, sandbox.owner))?.state.kind;
      wasRunning = kind === "running" || kind === "starting";
      if (kind !== "paused") {
        onProgress("Pausing the session");
        await pause(sandboxes, sandbox);
      }
      await restore();
    });
  } finally {
    if (wasRunning && sandboxes.get(sandbox.id)) await sandboxes.resume(sandbox.id);
  }
}

/** Returns once the agent has gone. */
async function pause(sandboxes: Sandboxes, { id, name }: Sandbox): Promise<void> {
  await sandboxes.pause(id, { reason: PAUSE_REASON });
  const giveUpAt = Date.now() + PAUSE_TIMEOUT_MS;
  while (sandboxes.get(id)?.state.kind === "pausing" && Date.now() < giveUpAt) await sleep(CHECK_MS);
  if (sandboxes.get(id)?.state.kind === "paused") return;
  throw new NetclodeError("failed", `Nothing was restored, since session ${name} did not pause. Try again.`);
}
