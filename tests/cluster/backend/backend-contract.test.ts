// The Kubernetes backend against the contracts that the local one keeps too, and those for several replicas.
import { afterAll } from "vitest";
import { agentEventsSuite } from "../../suites/agent-events.js";
import { leadershipContract, replicatedLeadershipContract } from "../../suites/leadership-contract.js";
import { recordsContract, replicatedRecordsContract } from "../../suites/records-contract.js";
import { sandboxesContract } from "../../suites/sandboxes-contract.js";
import { scratchNamespace } from "../support/scratch-backend.js";

const place = await scratchNamespace();
afterAll(() => place.remove());

sandboxesContract(() => place.open({ NETCLODE_POOL_SIZE: "1" }));
for (const contract of [recordsContract, replicatedRecordsContract, leadershipContract, replicatedLeadershipContract]) {
  contract(() => place.open());
}
agentEventsSuite(() => place.open());
