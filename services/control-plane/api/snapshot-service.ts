// SnapshotService: checks who calls, and passes each call on to the session's copier.
import { nameFor, requireExactName } from "#lib/base/session-names.js";
import type { Logger } from "#lib/host/logger.js";
import type { Http2Connection } from "#lib/rpc/node/http2-connection.js";
import type { Router } from "#lib/rpc/node/router.js";
import { withProgress } from "#lib/rpc/progress.js";
import { SnapshotService } from "#proto/netclode/v1/snapshot_pb.js";
import type { Backend } from "../backends/backend.js";
import { type Sandbox, stillForking } from "../backends/sandboxes.js";
import type { Sessions } from "../sessions/sessions.js";
import { answersTo, withCopier } from "../snapshots/copier-calls.js";
import { restoreSnapshot } from "../snapshots/restore.js";
import type { Call } from "./call-guard.js";

const { method } = SnapshotService;
const STARTING = "Starting";

export interface SnapshotServiceParts {
  backend: Backend;
  sessions: Sessions;
  log: Logger;
}

export function addSnapshotService(router: Router<Call>, { backend, sessions, log }: SnapshotServiceParts): void {
  const notes = sessions.snapshotNotes;
  /** Also returns what the caller calls the session, which the copier puts in its messages. */
  const find = async (call: Call, typed: string): Promise<{ sandbox: Sandbox; session: string }> => {
    const sandbox = await sessions.find(call, typed);
    const session = nameFor(call.principal.user, sandbox);
    if (sandbox.unfinishedFork) throw stillForking(session);
    return { sandbox, session };
  };
  const use = <Result>(
    { signal, meter }: Call,
    sandbox: Sandbox,
    onProgress: (text: string) => void,
    work: (copier: Http2Connection) => Promise<Result>,
  ): Promise<Result> =>
    withCopier(backend.copiers, sandbox, { signal, onProgress }, (copier) => {
      meter?.add(copier);
      return work(copier);
    });
  const record = ({ principal, audit }: Call, { id }: Sandbox, snapshot: string, what: string): void => {
    audit.target = snapshot;
    log.info({ session: id, snapshot, user: principal.user }, what);
  };

  router.stream(method.createSnapshot, async (stream, call) => {
    const request = await stream.first();
    const { sandbox, session } = await find(call, request.session);
    const last = await withProgress(stream, STARTING, (onProgress) =>
      use(call, sandbox, onProgress, async (copier) => {
        for await (const answer of answersTo(copier, method.createSnapshot, { ...request, session }, call.signal)) {
          if (answer.snapshot) return answer;
          onProgress(answer.progress);
        }
        return undefined;
      }),
    );
    if (!last?.snapshot) return;
    record(call, sandbox, last.snapshot.name, "snapshot taken");
    stream.send(last);
  });

  router.unary(method.listSnapshots, async (request, call) => {
    const { sandbox, session } = await find(call, request.session);
    const { snapshots, warnings } = await use(call, sandbox, ignore, (copier) =>
      copier.call(method.listSnapshots, { session }, { signal: call.signal }),
    );
    return { snapshots, warnings: [...warnings, notes.warningOf(sandbox.id)].filter(Boolean) };
  });

  router.stream(method.diffSnapshot, async (stream, call) => {
    const request = await stream.first();
    const { sandbox, session } = await find(call, request.session);
    await withProgress(stream, STARTING, (onProgress) =>
      use(call, sandbox, onProgress, async (copier) => {
        const answers = answersTo(copier, method.diffSnapshot, { ...request, session }, call.signal);
        for await (const { progress, changes } of answers) {
          if (progress) onProgress(progress);
          if (changes.length > 0) await stream.write({ changes });
        }
      }),
    );
  });

  router.stream(method.compareSnapshot, async (stream, call) => {
    const request = await stream.first();
    const { sandbox, session } = await find(call, request.session);
    await withProgress(stream, STARTING, (onProgress) =>
      use(call, sandbox, onProgress, async (copier) => {
        const answers = answersTo(copier, method.compareSnapshot, { ...request, session }, call.signal);
        for await (const { progress, frame } of answers) {
          if (progress) onProgress(progress);
          if (frame.case) await stream.write({ frame });
        }
      }),
    );
  });

  router.stream(method.restoreSnapshot, async (stream, call) => {
    const request = await stream.first();
    const { sandbox, session } = await find(call, request.session);
    requireExactName(request.session, sandbox, call.principal.user);
    await withProgress(stream, STARTING, (onProgress) => {
      const options = { signal: call.signal, onProgress, onAnswer: stream.send.bind(stream) };
      return restoreSnapshot(backend, notes, sandbox, { ...request, session }, options);
    });
    record(call, sandbox, request.snapshot, "snapshot restored");
  });

  router.unary(method.deleteSnapshot, async (request, call) => {
    const { sandbox, session } = await find(call, request.session);
    requireExactName(request.session, sandbox, call.principal.user);
    await use(call, sandbox, ignore, (copier) =>
      copier.call(method.deleteSnapshot, { ...request, session }, { signal: call.signal }),
    );
    record(call, sandbox, request.snapshot, "snapshot deleted");
    return {};
  });
}

function ignore(): void {}
