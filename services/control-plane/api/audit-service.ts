// AuditService: sends what the replicas still hold of the audit trail.
import { timestampFromMs } from "@bufbuild/protobuf/wkt";
import type { Router } from "#lib/rpc/node/router.js";
import { AuditService } from "#proto/netclode/v1/audit_pb.js";
import { batchesOf, type Replicas } from "../audit/replicas.js";
import type { Call } from "./call-guard.js";

const ONLY_THIS_REPLICA = "NETCLODE_REPLICA_SERVICE is not set, so these are the entries of one replica only.";

export function addAuditService(router: Router<Call>, replicas: Replicas, isAlone: boolean): void {
  router.stream(AuditService.method.readAudit, async (stream, { signal }) => {
    const held = await replicas.readAll((await stream.first()).filter, signal);
    const [entries, ...later] = batchesOf(held.entries);
    const warnings = isAlone || replicas.service ? held.warnings : [ONLY_THIS_REPLICA];
    await stream.write({ entries, completeSince: timestampFromMs(held.completeSince), warnings });
    for (const batch of later) await stream.write({ entries: batch });
  });
}
