// Turns the copier's values into messages, and requests into its values.
import type { MessageInitShape } from "@bufbuild/protobuf";
import { timestampFromDate } from "@bufbuild/protobuf/wkt";
import type { HomeSnapshotSchema } from "#proto/netclode/v1/snapshot_pb.js";
import { parseScope, type Scope } from "../home/scope.js";
import { checkScope } from "../restore.js";
import type { Snapshot } from "../store/snapshot.js";
import type { Volume } from "../volume.js";

/** The home's path inside a confined sandbox. */
const SANDBOX_HOME = "/agent";

export interface ScopedRequest {
  session: string;
  snapshot: string;
  path: string;
  home: boolean;
}

export function toMessage({ name, createdAt, kind }: Snapshot): MessageInitShape<typeof HomeSnapshotSchema> {
  return { name, createdAt: timestampFromDate(createdAt), automatic: kind !== "named" };
}

/** Finds the snapshot and the part of the home that a request is about. */
export async function findTarget(
  { store, home }: Volume,
  request: ScopedRequest,
): Promise<{ snapshot: Snapshot; scope: Scope }> {
  const scope = parseScope(request, [SANDBOX_HOME, home]);
  const snapshot = await store.find(request.snapshot, request.session);
  await checkScope(store, home, snapshot, scope);
  return { snapshot, scope };
}
