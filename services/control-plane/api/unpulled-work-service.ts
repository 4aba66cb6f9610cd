// UnpulledWorkService: what the question before a delete needs to know.
import type { Router } from "#lib/rpc/node/router.js";
import { UnpulledWorkService } from "#proto/netclode/v1/project_pb.js";
import type { UnpulledWork } from "../projects/unpulled-work.js";
import type { Sessions } from "../sessions/sessions.js";
import type { Call } from "./call-guard.js";

export function addUnpulledWorkService(router: Router<Call>, sessions: Sessions, unpulled: UnpulledWork): void {
  router.unary(UnpulledWorkService.method.getUnpulledWork, async ({ session }, call) => {
    const { projects, isUncertain } = await unpulled.find(await sessions.find(call, session));
    return { work: { projects, isUncertain } };
  });
}
