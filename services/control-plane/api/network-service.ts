// NetworkService: reads and changes a fenced session's rules, and reads its log.
import type { MessageInitShape } from "@bufbuild/protobuf";
import { timestampFromMs } from "@bufbuild/protobuf/wkt";
import { NetclodeError } from "#lib/base/errors.js";
import type { Policy } from "#lib/gateway/records.js";
import type { Router } from "#lib/rpc/node/router.js";
import { type NetworkSchema, NetworkService } from "#proto/netclode/v1/network_pb.js";
import { readRules } from "../network/fence-request.js";
import type { Network } from "../network/network.js";
import type { Sessions } from "../sessions/sessions.js";
import type { Call } from "./call-guard.js";

const { method } = NetworkService;

export function addNetworkService(router: Router<Call>, sessions: Sessions, network: Network): void {
  const { policies } = network;
  const toMessage = async (policy: Policy): Promise<MessageInitShape<typeof NetworkSchema>> => ({
    fenced: true,
    rules: policy.rules,
    secrets: (await policies.secretsOf(policy)).map(({ name, hosts }) => ({ name, hosts })),
  });

  router.unary(method.getNetwork, async ({ session }, call) => {
    const sandbox = await sessions.find(call, session);
    return { network: sandbox.fenced ? await toMessage(await policies.of(sandbox)) : { fenced: false } };
  });
  router.unary(method.changeNetwork, async (request, call) => {
    const sandbox = await sessions.find(call, request.session);
    if (request.rules.length === 0) throw new NetclodeError("invalid", "Give at least one host.");
    const rules = readRules(network.backend.gateways, request.rules);
    call.audit.target = rules.map(({ host, allowed }) => `${allowed ? "allow" : "deny"} ${host}`).join(", ");
    const policy = await policies.add(sandbox, rules, call.principal.user);
    await network.agents.settleRefusals(sandbox, rules);
    return { network: await toMessage(policy) };
  });
  router.unary(method.getNetworkLog, async ({ session }, call) => {
    const visits = await policies.visits(await sessions.find(call, session));
    return { entries: visits.map((visit) => ({ ...visit, lastAt: timestampFromMs(visit.lastAt) })) };
  });
}
