// The methods of AgentService that only a fenced session is asked.
import { AgentService } from "#proto/netclode/v1/agent_pb.js";
import { type Fence, findReachable } from "../network/fence.js";
import type { Refusals } from "../network/refusals.js";
import type { AgentRouter } from "./router.js";

const { method } = AgentService;

export function addFenceMethods(router: AgentRouter, fence: Fence, refusals: Refusals): void {
  router.unary(method.useGateway, async (access) => {
    await fence.useGateway(access);
    return {};
  });
  router.unary(method.probeFence, async ({ addresses }) => ({ reached: await findReachable(addresses) }));
  router.unary(method.settleRefusals, async ({ rules }) => {
    refusals.settle(rules);
    return {};
  });
}
