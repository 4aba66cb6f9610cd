// The gateway's replicas, which are a Deployment that the operator runs. A NetworkPolicy is the fence.
import { lookup } from "node:dns/promises";
import { hasReason, messageOf, NetclodeError, sentenceOf } from "#lib/base/errors.js";
import { type Api, retryConflicts } from "#lib/cluster/api.js";
import { GatewayKey } from "#lib/gateway/gateway-key.js";
import { GATEWAY_KEY_SECRET, GATEWAY_PORTS } from "#lib/gateway/names.js";
import { VISIT_RECORDS, type Visit } from "#lib/gateway/records.js";
import type { Logger } from "#lib/host/logger.js";
import {
  callRefresh,
  type GatewayAccess,
  type GatewayChange,
  type Gateways,
  type Probe,
  type TcpAddress,
} from "../gateways.js";
import type { RecordStore } from "../records.js";
import type { RunningSandbox } from "../sandboxes.js";
import { checkFence } from "./fence-check.js";
import { storeUnlessPresent } from "./kubernetes-record-store.js";
import { FENCED_LABELS, labelOf, podName } from "./labels.js";
import type { KubernetesSettings } from "./settings.js";

export class KubernetesGateways implements Gateways {
  readonly hasHostMachine = false;

  constructor(
    private readonly api: Api,
    private readonly records: RecordStore,
    private readonly settings: KubernetesSettings,
    private readonly log: Logger,
  ) {}

  /** It is read each time, so that no replica goes on sealing with a key that the operator has replaced. */
  async key(): Promise<GatewayKey> {
    const hex = await storeUnlessPresent(this.api, GATEWAY_KEY_SECRET, "key", GatewayKey.generate());
    return new GatewayKey(hex, `The Secret ${GATEWAY_KEY_SECRET}`);
  }

  async requireFence(): Promise<void> {
    await this.requireAnswer({});
  }

  async fence({ id }: RunningSandbox, probe: Probe, signal: AbortSignal): Promise<string> {
    // A gateway may write a log, but not make one.
    const addLog = async (): Promise<void> =>
      (await this.records.open(VISIT_RECORDS)).add({ id, visits: [], writeId: "" });
    await Promise.all([this.labelPod(id), addLog()]);
    return checkFence(probe, await this.serviceAddress(), this.settings.NETCLODE_UNENFORCED_FENCE, signal);
  }

  async accessFor(session: string): Promise<GatewayAccess> {
    const certificate = await this.requireAnswer({ session });
    return { address: await this.serviceAddress(), key: (await this.key()).forSession(session), certificate };
  }

  /** A replica that cannot be reached is most likely starting or gone. If not, its own watch brings the change. */
  async refresh(change: GatewayChange): Promise<void> {
    const errors = (await this.tellAll(change)).flatMap((answer) =>
      answer.status === "rejected" ? [answer.reason] : [],
    );
    for (const error of errors) this.log.warn({ reason: messageOf(error) }, "gateway not refreshed");
    const failure = errors.find((error) => hasReason(error, "failed"));
    if (failure) throw new NetclodeError("failed", `A gateway is out of date, since ${sentenceOf(failure)}`);
  }

  async readVisits(id: string): Promise<Visit[]> {
    return (await (await this.records.open(VISIT_RECORDS)).fetch(id))?.visits ?? [];
  }

  /** A pod from the warm pool was made without the label that the policy selects by. */
  private labelPod(id: string): Promise<void> {
    return retryConflicts(async () => {
      const pod = await this.api.get("pods", podName(id));
      if (!pod) throw new NetclodeError("unavailable", "The sandbox's pod has gone.");
      if (labelOf(pod, "fenced")) return;
      pod.metadata.labels = { ...pod.metadata.labels, ...FENCED_LABELS };
      await this.api.replace("pods", pod);
    });
  }

  /** A fenced pod has no DNS, so it is given the address. */
  private async serviceAddress(): Promise<TcpAddress> {
    const { address: host } = await lookup(this.settings.NETCLODE_GATEWAY_SERVICE).catch((error: unknown) => {
      throw notRunningError(error);
    });
    return { host, port: GATEWAY_PORTS.sessions };
  }

  /** Returns the certificate. */
  private async requireAnswer(change: GatewayChange): Promise<string> {
    const answers = await this.tellAll(change);
    const answered = answers.find((answer) => answer.status === "fulfilled");
    if (answered) return answered.value;
    throw notRunningError(answers.find((answer) => answer.status === "rejected")?.reason);
  }

  /** The headless Service lists every replica, those that are starting or draining too. */
  private async tellAll(change: GatewayChange): Promise<PromiseSettledResult<string>[]> {
    const key = await this.key();
    try {
      const replicas = await lookup(this.settings.NETCLODE_GATEWAY_REPLICAS, { all: true });
      const { control: port } = GATEWAY_PORTS;
      return await Promise.allSettled(replicas.map(({ address: host }) => callRefresh({ host, port }, key, change)));
    } catch (reason) {
      return [{ status: "rejected", reason }];
    }
  }
}

function notRunningError(cause: unknown): NetclodeError {
  // This is how TLS reports that the two ends have different keys.
  if (messageOf(cause).includes("alert decrypt error")) {
    const advice = 'Ask the operator to restart the Deployment "gateway".';
    return new NetclodeError(
      "failed",
      `The Secret ${GATEWAY_KEY_SECRET} has changed since the gateway read it. ${advice}`,
    );
  }
  return new NetclodeError(
    "failed",
    `A session with network rules or secrets needs the gateway, and none answers (${messageOf(cause)}). Ask the operator to check the Deployment "gateway".`,
  );
}
