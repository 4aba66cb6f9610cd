// Takes, lists, compares, restores and deletes the snapshots of a session's home.
import type { DescMethod, MessageInitShape, MessageShape } from "@bufbuild/protobuf";
import { hasReason, NetclodeError } from "#lib/base/errors.js";
import { nameFor } from "#lib/base/session-names.js";
import { shellWord } from "#lib/base/shell-word.js";
import { Heartbeat } from "#lib/rpc/heartbeat.js";
import { PathChangeKind, SnapshotService } from "#proto/netclode/v1/snapshot_pb.js";
import { refOf, type Session, type SessionRef } from "./session.js";
import { waitForStatus } from "./session-wait.js";
import type { Sessions } from "./sessions.js";
import { nameOf, type Snapshot, type SnapshotRef, toSnapshot } from "./snapshot.js";
import type { CallOptions, Rpc } from "./transport/rpc.js";

const { method } = SnapshotService;

/** One difference between a snapshot and the files as they are now. */
export interface PathChange {
  /** Relative to the workspace, or with `home` to the home. A folder's path ends with a slash. */
  path: string;
  change: "added" | "changed" | "removed";
}

/** Which files a comparison or a restore is about. Default: the whole workspace. */
export interface SnapshotScope {
  /** Only this file or folder of the workspace. */
  path?: string | undefined;
  /** All of the home. A running session is paused to restore that, which ends its terminals, and is then resumed. */
  home?: boolean | undefined;
}

export interface ListSnapshotsOptions extends CallOptions {
  /** Called with each sentence that the user should see, although the call succeeds. */
  onWarning?: ((text: string) => void) | undefined;
}

interface ProgressOptions extends CallOptions {
  /** Called with what is being done now. */
  onProgress?: ((text: string) => void) | undefined;
}

export interface CreateSnapshotOptions extends ProgressOptions, ListSnapshotsOptions {
  /** Up to 63 letters, digits, dots, dashes and underscores. Default: a generated name. */
  name?: string | undefined;
}

export interface DiffSnapshotOptions extends ProgressOptions, SnapshotScope {}

export interface RestoreSnapshotOptions extends ProgressOptions, ListSnapshotsOptions, SnapshotScope {
  /** Goes on even if the snapshot that would undo the restore cannot be taken, as on a full disk. Default: false. */
  force?: boolean | undefined;
  /**
   * Called before any file changes, with the snapshot that undoes the restore and the command line that restores it.
   * From then on the restore goes on even if the call is aborted.
   */
  onUndo?: ((undo: Snapshot, command: string) => void) | undefined;
}

export interface RestoreResult {
  /** Restoring this, with the same `path` or `home`, undoes the restore. It is null only with `force`. */
  undo: Snapshot | null;
}

const CHANGES: Readonly<Partial<Record<PathChangeKind, PathChange["change"]>>> = {
  [PathChangeKind.ADDED]: "added",
  [PathChangeKind.REMOVED]: "removed",
};

/** Keeps and brings back earlier states of a session's home. A paused session works too, and stays paused. */
export class Snapshots {
  /** @internal */
  constructor(
    private readonly rpc: Rpc,
    private readonly sessions: Sessions,
  ) {}

  /** Records the whole home as it is now. */
  async create(session: SessionRef, options: CreateSnapshotOptions = {}): Promise<Snapshot> {
    const { name, signal, onProgress, onWarning } = options;
    await this.rpc.require("snapshots", { signal });
    try {
      for await (const frame of this.frames(method.createSnapshot, { session: refOf(session), name }, { signal })) {
        if (frame.progress) onProgress?.(frame.progress);
        if (frame.warning) onWarning?.(frame.warning);
        if (frame.snapshot) return toSnapshot(frame.snapshot);
      }
      throw new NetclodeError("unavailable", "The stream ended before the snapshot was complete.");
    } catch (error) {
      if (!hasReason(error, "unavailable")) throw error;
      throw withAdvice(error, `To see whether the snapshot was taken: ${listCommand(refOf(session))}`);
    }
  }

  /** Returns the session's snapshots, oldest first. */
  async list(session: SessionRef, { signal, onWarning }: ListSnapshotsOptions = {}): Promise<Snapshot[]> {
    await this.rpc.require("snapshots", { signal });
    const answer = await this.rpc.callRetrying(method.listSnapshots, { session: refOf(session) }, { signal });
    for (const warning of answer.warnings) onWarning?.(warning);
    return answer.snapshots.map(toSnapshot);
  }

  /** Yields each path that differs from the snapshot, at the pace of the loop that takes them. */
  async *diff(
    session: SessionRef,
    snapshot: SnapshotRef,
    options: DiffSnapshotOptions = {},
  ): AsyncGenerator<PathChange, void> {
    const { signal, onProgress } = options;
    const request = { session: refOf(session), snapshot: nameOf(snapshot), ...checkScope(options) };
    await this.rpc.require("snapshots", { signal });
    for await (const { progress, changes } of this.frames(method.diffSnapshot, request, { signal, isBulk: true })) {
      if (progress) onProgress?.(progress);
      for (const { path, kind } of changes) yield { path, change: CHANGES[kind] ?? "changed" };
    }
  }

  /**
   * Takes a snapshot, and then puts the files back as `snapshot` has them, which removes those added since. If it fails
   * after files may have changed, the error ends with the command that undoes it. A string must be your own session's
   * name, OWNER/NAME, or at least four characters of an id.
   */
  async restore(
    session: SessionRef,
    snapshot: SnapshotRef,
    options: RestoreSnapshotOptions = {},
  ): Promise<RestoreResult> {
    const { force, signal, onProgress, onWarning, onUndo } = options;
    const scope = checkScope(options);
    const { user } = await this.rpc.require("snapshots", { signal });
    const found = await this.findExactly(session, signal);
    const name = nameFor(user, found);
    const request = { session: found.id, snapshot: nameOf(snapshot), force, ...scope };
    let undo: Snapshot | null = null;
    let areFilesBack = false;
    try {
      for await (const frame of this.frames(method.restoreSnapshot, request, { signal })) {
        if (frame.undo) {
          undo = toSnapshot(frame.undo);
          onUndo?.(undo, restoreCommand(name, undo, scope));
        }
        if (frame.progress) onProgress?.(frame.progress);
        if (frame.warning) onWarning?.(frame.warning);
      }
      areFilesBack = true;
      if (scope.home) await this.waitUntilStarted(found, options);
      return { undo };
    } catch (error) {
      if (undo) {
        let state = hasReason(error, "unavailable", "canceled", "timeout") ? "may still go on" : "did not finish";
        if (areFilesBack) state = "itself is complete";
        const command = restoreCommand(name, undo, scope);
        throw withAdvice(error, `The restore ${state}. To put the files back as they were before it: ${command}`);
      }
      if (!hasReason(error, "unavailable")) throw error;
      // The frame that names the undo snapshot may have been lost with the connection.
      throw withAdvice(error, `If the restore had begun, its undo snapshot is the latest in: ${listCommand(name)}`);
    }
  }

  /** Deletes a snapshot, and frees the space that only it used. The session is named as for `restore`. */
  async delete(session: SessionRef, snapshot: SnapshotRef, { signal }: CallOptions = {}): Promise<void> {
    await this.rpc.require("snapshots", { signal });
    const { id } = await this.findExactly(session, signal);
    await this.rpc.call(method.deleteSnapshot, { session: id, snapshot: nameOf(snapshot) }, { signal });
  }

  /** The control plane resumes a session that it paused for a restore, but does not wait for it. */
  private async waitUntilStarted(session: Session, { signal, onProgress }: ProgressOptions): Promise<void> {
    const now = await this.sessions.get(session, { signal });
    if (now.status !== "starting") return;
    const report = ({ statusReason }: Session): void =>
      onProgress?.(statusReason ? `Resuming the session: ${statusReason}` : "Resuming the session");
    await waitForStatus(this.rpc, "ready", now, { signal, onProgress: report });
  }

  private async findExactly(session: SessionRef, signal: AbortSignal | undefined): Promise<Session> {
    return typeof session === "string" ? this.sessions.get(session, { exact: true, signal }) : session;
  }

  /** Makes a streaming call once, and gives it up if the control plane falls silent. */
  private async *frames<Method extends DescMethod>(
    call: Method,
    request: MessageInitShape<Method["input"]>,
    options: CallOptions & { isBulk?: boolean },
  ): AsyncGenerator<MessageShape<Method["output"]>, void> {
    const stream = await this.rpc.open(call, options);
    try {
      stream.send(request);
      stream.channel.end();
      while (true) {
        // Only the wait for a frame is timed. The caller may take as long as it likes over each one.
        const heartbeat = new Heartbeat({ beat: () => {}, dead: (error) => stream.channel.abort(error) });
        const frame = await stream.next().finally(() => heartbeat.stop());
        if (!frame) return;
        yield frame;
      }
    } finally {
      stream.channel.abort();
    }
  }
}

function checkScope({ path, home }: SnapshotScope): { path: string; home: boolean } {
  // To the server an empty path is the whole workspace, but from a caller it is more likely a variable left unset.
  if (path === "") throw new NetclodeError("invalid", "The path is empty. For the whole workspace, leave it out.");
  if (path !== undefined && home) throw new NetclodeError("invalid", "Give either a path or the whole home, not both.");
  return { path: path ?? "", home: home ?? false };
}

function restoreCommand(session: string, { name }: Snapshot, { path, home }: SnapshotScope): string {
  const words = ["netclode", "snapshots", "restore", session, name];
  if (path) words.push("--path", path);
  if (home) words.push("--home");
  return words.map(shellWord).join(" ");
}

function listCommand(session: string): string {
  return `netclode snapshots list ${shellWord(session)}`;
}

/** The advice becomes the message's second line, since the CLI shows only two. */
function withAdvice(cause: unknown, advice: string): NetclodeError {
  const { reason, message } = NetclodeError.from(cause, "failed");
  return new NetclodeError(reason, `${message.replaceAll("\n", " ")}\n${advice}`, { cause });
}
