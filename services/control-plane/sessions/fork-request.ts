// Turns a request for a fork into one for a session: it adds what the new one takes over from its source.
import { nameFor } from "#lib/base/session-names.js";
import { findSnapshotNamed } from "#lib/base/snapshot-names.js";
import { Action } from "#proto/netclode/v1/access_pb.js";
import type { ForkSource } from "#proto/netclode/v1/session_pb.js";
import { SnapshotService } from "#proto/netclode/v1/snapshot_pb.js";
import type { Access } from "../auth/permissions.js";
import type { Backend } from "../backends/backend.js";
import { type Sandbox, stillForking } from "../backends/sandboxes.js";
import type { Network } from "../network/network.js";
import { withCopier } from "../snapshots/copier-calls.js";
import type { SessionRequest } from "./check-request.js";
import type { Sessions } from "./sessions.js";

export async function withForkSource(
  { backend, sessions, network }: { backend: Backend; sessions: Sessions; network: Network },
  call: Access & { signal: AbortSignal },
  request: SessionRequest,
  fork: ForkSource,
  { secrets, image }: { secrets: string[]; image: string },
): Promise<SessionRequest> {
  const { principal, signal } = call;
  const source = await sessions.find({ ...call, action: Action.MANAGE }, fork.session);
  const sourceName = nameFor(principal.user, source);
  if (source.unfinishedFork) throw stillForking(sourceName);
  const snapshot = fork.snapshot && (await findSnapshot(backend, source, sourceName, fork.snapshot, signal));
  const inherited = await backend.sandboxes.readSetup(source.id);
  // This is how a key that the source has as a variable moves out of the sandbox.
  const variables = Object.entries(inherited.env).filter(([name]) => !secrets.includes(name));
  const { size, setup } = request;
  return {
    ...request,
    image: image.trim() ? request.image : source.image,
    size: {
      cpus: size.cpus || source.size.cpus,
      memoryBytes: size.memoryBytes || source.size.memoryBytes,
      diskBytes: size.diskBytes || source.size.diskBytes,
    },
    setup: {
      repos: [...new Set([...inherited.repos, ...setup.repos])],
      env: { ...Object.fromEntries(variables), ...setup.env },
      fence: await network.policies.inheritedFrom(source, principal.user),
    },
    fork: { id: source.id, snapshot },
  };
}

/** Returns the snapshot's name as it is stored. A mistyped one is refused here, before any session is made. */
async function findSnapshot(
  { copiers }: Backend,
  source: Sandbox,
  session: string,
  typed: string,
  signal: AbortSignal,
): Promise<string> {
  const { snapshots } = await withCopier(copiers, source, { signal, onProgress() {} }, (copier) =>
    copier.call(SnapshotService.method.listSnapshots, { session }, { signal }),
  );
  return findSnapshotNamed(snapshots, typed, session).name;
}
