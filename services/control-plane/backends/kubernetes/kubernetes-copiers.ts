// Runs each session's copier as a pod, which starts when it is needed and exits when it has been idle.
import { hasReason, NetclodeError } from "#lib/base/errors.js";
import { abortable, sleep } from "#lib/base/waiting.js";
import type { Api, Stored } from "#lib/cluster/api.js";
import type { Copier, CopierOptions, Copiers } from "../copiers.js";
import type { Sandbox } from "../sandboxes.js";
import { deleteCopier } from "./copier-cleanup.js";
import { copierPod, nodeOf } from "./copier-manifest.js";
import { copierStateOf, nodeUsingVolume } from "./copier-status.js";
import type { Inventory } from "./inventory.js";
import { annotationOf, copierName, isNewerSet, newerSetError } from "./labels.js";
import { AGENT_PORT } from "./manifests.js";
import type { KubernetesSettings } from "./settings.js";
import type { SandboxSet, StatefulSets } from "./stateful-sets.js";
import { unfinishedForkOf } from "./status.js";
import { explainPendingPod, SLOW_WORK_MS, type Wait } from "./wait-reason.js";

/** How often a wait looks again though no pod has changed, for new Events or for room in the quota. */
const RECHECK_MS = 1_000;
const STARTING: Wait = { reason: "Starting the pod", outlook: "slow" };

export class KubernetesCopiers implements Copiers {
  constructor(
    private readonly api: Api,
    private readonly inventory: Inventory,
    private readonly sets: StatefulSets,
    private readonly settings: KubernetesSettings,
  ) {}

  async open(sandbox: Sandbox, options: CopierOptions): Promise<Copier> {
    const signal = AbortSignal.any([options.signal, this.api.signal]);
    const host = await abortable(this.waitUntilRunning(sandbox, { ...options, signal }), signal);
    return { address: { host, port: AGENT_PORT }, key: this.sets.copierKey(sandbox.id) };
  }

  /** Returns the pod's address. */
  private async waitUntilRunning(sandbox: Sandbox, { onProgress, signal }: CopierOptions): Promise<string> {
    const { id } = sandbox;
    // Memory may lag, and the caller may be back because the copier that it was given has gone.
    const [found] = await Promise.all([this.inventory.sets.fetch(id), this.inventory.pods.fetch(copierName(id))]);
    const sourceId = found && unfinishedForkOf(found)?.id;
    if (sourceId) await this.inventory.sets.fetch(sourceId);

    const beganAt = performance.now();
    let progressedAt = beganAt;
    let shown = "";
    for (;;) {
      signal.throwIfAborted();
      const podBefore = this.inventory.pods.get(copierName(id));
      const step = await this.advance(sandbox);
      if ("host" in step) return step.host;

      const now = performance.now();
      if (step.outlook === "slow") progressedAt = now;
      const isOverdue = now - progressedAt > this.settings.NETCLODE_START_PATIENCE || now - beganAt > SLOW_WORK_MS;
      if (step.outlook === "hopeless" || isOverdue) throw await this.giveUp(sandbox, step.reason);
      if (step.reason !== shown) onProgress(step.reason);
      shown = step.reason;
      if (this.inventory.pods.get(copierName(id)) === podBefore) await this.nextChange(signal);
    }
  }

  /** Does the next thing that the copier needs, and says what it then waits for. */
  private async advance(sandbox: Sandbox): Promise<{ host: string } | Wait> {
    const set = this.liveSet(sandbox.id);
    if (!set) throw new NetclodeError("session-not-found", `Session ${sandbox.name} has been deleted.`);
    if (isNewerSet(set)) throw newerSetError(set);
    const sourceId = unfinishedForkOf(set)?.id;
    const source = sourceId ? this.liveSet(sourceId) : undefined;
    if (sourceId && !source) {
      throw new NetclodeError("session-not-found", `The session that ${sandbox.name} is a fork of has been deleted.`);
    }
    const node = nodeUsingVolume(sourceId ?? sandbox.id, this.inventory.pods.list());

    const pod = this.inventory.pods.get(copierName(sandbox.id));
    if (!pod) return this.start(set, source, node);
    const state = copierStateOf(pod, set);
    if (state.kind === "running") return state;
    if (state.kind === "ending") return { reason: "Waiting for the previous copier to end", outlook: "stuck" };
    if (state.kind === "failed" && state.couldNotStart) return { reason: state.reason, outlook: "hopeless" };
    // A session that was resumed on another node meanwhile has taken the volume there.
    const isMisplaced = node !== undefined && node !== (nodeOf(pod) ?? node);
    if (state.kind === "pending" && !isMisplaced) return this.explain(pod, [set, source]);
    await this.delete(pod);
    return STARTING;
  }

  private async start(set: SandboxSet, source: SandboxSet | undefined, node: string | undefined): Promise<Wait> {
    await Promise.all([this.requireVolume(set), source && this.requireVolume(source), this.sets.ensureCopierKey(set)]);
    try {
      this.inventory.pods.observe(await this.api.ensure("pods", copierPod(this.settings, set, node)));
      return STARTING;
    } catch (error) {
      if (!hasReason(error, "limit")) throw error;
      return { reason: "Waiting for other copiers to end, since the cluster's quota is used up", outlook: "stuck" };
    }
  }

  private async requireVolume(set: SandboxSet): Promise<void> {
    if ((await this.sets.volumeState(set)) === "present") return;
    const id = set.metadata.name;
    const name = annotationOf(set, "name");
    // Deleting a session deletes its claim too.
    await this.inventory.sets.fetch(id);
    if (!this.liveSet(id)) throw new NetclodeError("session-not-found", `Session ${name} has been deleted.`);
    throw new NetclodeError(
      "failed",
      `The files of session ${name} cannot be reached: someone has deleted the volume claim ${this.api.namespace}/${id}. If the session still runs, copy them out with \`netclode cp\`.`,
    );
  }

  private explain(pod: Stored<"pods">, mounted: (SandboxSet | undefined)[]): Wait {
    const names = [pod, ...mounted].flatMap((object) => object?.metadata.name ?? []);
    return explainPendingPod(
      "copier",
      pod,
      names.flatMap((name) => this.inventory.eventsAbout(name)),
    );
  }

  /** Deletes a pod that does not run, so that the next try starts afresh, with the settings of its time. */
  private async giveUp({ id, name }: Sandbox, reason: string): Promise<NetclodeError> {
    const pod = this.inventory.pods.get(copierName(id));
    if (pod && copierStateOf(pod, undefined).kind !== "running") await this.delete(pod);
    return new NetclodeError(
      "failed",
      `The pod that copies the files of session ${name} did not start. ${reason.replace(/\.?$/, ".")} Try again, or ask the operator.`,
    );
  }

  private async delete(pod: Stored<"pods">): Promise<void> {
    await deleteCopier(this.api, pod);
    await this.inventory.pods.fetch(pod.metadata.name);
  }

  private liveSet(id: string): SandboxSet | undefined {
    const set = this.inventory.sets.get(id);
    return set?.metadata.deletionTimestamp ? undefined : set;
  }

  private async nextChange(signal: AbortSignal): Promise<void> {
    const woken = new AbortController();
    const either = AbortSignal.any([signal, woken.signal]);
    await Promise.race([this.inventory.nextCopierChange(either), sleep(RECHECK_MS, either)]).finally(() =>
      woken.abort(),
    );
  }
}
