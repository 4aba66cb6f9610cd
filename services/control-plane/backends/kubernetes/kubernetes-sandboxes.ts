// Runs each sandbox as a StatefulSet, called a "set" here. It has one replica while it runs, and none when paused.
import * as v from "valibot";
import { hasReason, NetclodeError } from "#lib/base/errors.js";
import { type Api, retryConflicts, unless } from "#lib/cluster/api.js";
import { isNewerFormat, newerFormatError, readSecret } from "#lib/cluster/objects.js";
import type { Images } from "../images.js";
import {
  mayHoldWork,
  type NewSandbox,
  type PauseOptions,
  type RemoveOptions,
  type ResumeOptions,
  type Sandbox,
  type Sandboxes,
  type Setup,
  StoredFence,
  stillForking,
  type VariablesChange,
} from "../sandboxes.js";
import { Creation } from "./creation.js";
import type { Inventory } from "./inventory.js";
import {
  type Annotations,
  annotationOf,
  isNewerSet,
  labelOf,
  newerSetError,
  podName,
  reservationName,
  setupName,
} from "./labels.js";
import { DO_NOT_EVICT, defaultSize } from "./manifests.js";
import type { KubernetesSettings } from "./settings.js";
import type { SandboxSet, StatefulSets } from "./stateful-sets.js";
import { unfinishedForkOf } from "./status.js";
import { changeStoredSetup } from "./stored-setup.js";

const ID_FORM = /^[a-z][a-z0-9]{11}$/;
/** The variables are checked but not copied, since a schema's record would drop one named "constructor". */
const SETUP = v.pipe(
  v.string(),
  v.parseJson(),
  v.object({
    repos: v.array(v.string()),
    env: v.custom<Setup["env"]>((env) => v.is(v.record(v.string(), v.string()), env)),
    fence: v.optional(StoredFence),
  }),
);

/** Whether a set may come from memory, or must come from the API server. */
type Read = "cached" | "fresh";

export class KubernetesSandboxes implements Sandboxes {
  readonly ignoresSizes = false;
  readonly ignoresDisk = false;
  readonly images: Images;
  private readonly creation: Creation;

  constructor(
    private readonly api: Api,
    private readonly inventory: Inventory,
    private readonly sets: StatefulSets,
    settings: KubernetesSettings,
  ) {
    this.images = settings.NETCLODE_IMAGES;
    this.creation = new Creation(api, inventory, sets, defaultSize(settings));
  }

  create(request: NewSandbox): Promise<Sandbox> {
    return this.creation.create(request);
  }

  list(): Sandbox[] {
    return this.inventory.list();
  }

  get(id: string): Sandbox | undefined {
    return this.inventory.get(id);
  }

  async refresh(idOrName: string, owner: string): Promise<Sandbox | undefined> {
    const byId = ID_FORM.test(idOrName) ? await this.inventory.refresh(idOrName) : undefined;
    if (byId) return byId;
    const reservation = await this.api.get("configmaps", reservationName(owner, idOrName));
    const id = reservation && labelOf(reservation, "session");
    return id ? this.inventory.refresh(id) : undefined;
  }

  watch(listener: (id: string) => void): () => void {
    return this.inventory.watch(listener);
  }

  agentKey(id: string): Buffer {
    return this.sets.agentKey(id);
  }

  async readSetup(id: string): Promise<Setup> {
    const set = await this.find(id, "cached");
    const name = setupName(annotationOf(set, "owner"), annotationOf(set, "requestId"));
    const secret = await this.api.get("secrets", name);
    if (secret && isNewerFormat(secret)) throw newerFormatError(`The Secret ${name}`, secret);
    // Without its variables the user can still reach the files, which matter more.
    const setup = v.safeParse(SETUP, secret && readSecret(secret, "setup"));
    return setup.success ? setup.output : { repos: [], env: {} };
  }

  changeVariables(id: string, change: VariablesChange): Promise<void> {
    return this.update(id, "fresh", (set) =>
      changeStoredSetup(this.api, this.sets, set, ({ env }) => ({ env: change(env) })),
    );
  }

  forgetFirstRules(id: string): Promise<void> {
    return this.update(id, "fresh", (set) =>
      changeStoredSetup(this.api, this.sets, set, ({ fence }) => ({ fence: fence && { ...fence, rules: [] } })),
    );
  }

  markPrepared(id: string, boot: string, warning: string): Promise<void> {
    return this.update(id, "cached", async (set) => {
      const state = this.inventory.stateOf(set);
      if (state.kind !== "running" || state.boot !== boot || state.isPrepared) return;
      await this.forbidEviction(id);
      const reason = `${state.reason} ${warning}`.trim() || undefined;
      await this.sets.change(set, {
        annotations: { preparedBoot: boot, reason, neverReady: undefined, usedAt: new Date().toISOString() },
      });
    });
  }

  finishFork(id: string): Promise<void> {
    return this.update(id, "fresh", async (set) => {
      if (!unfinishedForkOf(set)) return;
      const annotations = { forkSource: undefined, forkSnapshot: undefined, forkFailure: undefined };
      await this.sets.change(set, { run: true, annotations });
    });
  }

  failFork(id: string, reason: string): Promise<void> {
    return this.update(id, "fresh", async (set) => {
      if (unfinishedForkOf(set)) await this.sets.change(set, { annotations: { forkFailure: reason } });
    });
  }

  async resume(id: string, { ifVersion }: ResumeOptions = {}): Promise<void> {
    const isStale = await this.update(id, "fresh", async (found) => {
      if (hasChanged(found, ifVersion)) return true;
      if (unfinishedForkOf(found)) return false;
      const hasFailed = this.inventory.stateOf(found).kind === "failed";
      if (!hasFailed && found.spec?.replicas !== 0) return false;
      if ((await this.sets.volumeState(found)) !== "present") throw await this.volumeGoneError(found);
      // A failed pod is replaced. Left alone, it would retry with its old image and settings, ever less often.
      const set = hasFailed ? await this.stop(found) : found;
      await Promise.all([this.sets.ensureKey(set), this.deleteOldPod(set)]);
      await this.sets.change(set, {
        run: true,
        annotations: { reason: undefined, wakeAt: undefined, preparedBoot: undefined },
      });
      return false;
    });
    if (isStale) throw new NetclodeError("conflict", "The session changed meanwhile, so it was not resumed.");
  }

  async pause(id: string, { reason, wakeAt, ifVersion }: PauseOptions = {}): Promise<void> {
    // A "conflict" is returned rather than thrown, since `update` would try again.
    const refusal = await this.update(id, "fresh", async (set) => {
      if (hasChanged(set, ifVersion)) {
        return new NetclodeError("conflict", "The session changed meanwhile, so it was not paused.");
      }
      if (unfinishedForkOf(set)) return stillForking(annotationOf(set, "name"));
      if (set.spec?.replicas === 0 && !annotationOf(set, "wakeAt") && !annotationOf(set, "reason")) return undefined;
      const isRunning = this.inventory.stateOf(set).kind === "running";
      if (isRunning && (await this.sets.volumeState(set)) === "deleting") throw await this.volumeDeletingError(set);
      await this.stop(set, reason, wakeAt);
      return undefined;
    });
    if (refusal) throw refusal;
  }

  async keepAwake(id: string, until: Date): Promise<void> {
    await this.update(id, "cached", (set) =>
      this.sets.change(set, { annotations: { keepAwakeUntil: until.toISOString() } }),
    );
  }

  async markUsed(id: string): Promise<void> {
    await this.update(id, "cached", (set) =>
      this.sets.change(set, { annotations: { usedAt: new Date().toISOString() } }),
    );
  }

  async remove(id: string, { onlyIfNeverReady }: RemoveOptions = {}): Promise<void> {
    if (onlyIfNeverReady) return this.removeIfNeverReady(id);
    const { metadata } = await this.find(id, "cached");
    const wasThere = await this.api.delete("statefulsets", id, { uid: metadata.uid });
    this.inventory.sets.forget(metadata);
    if (!wasThere) throw notFound(id);
  }

  private async removeIfNeverReady(id: string): Promise<void> {
    const kept = await this.update(id, "fresh", async (set) => {
      // During a rollout, a replica of the first release may have prepared it. That release leaves `neverReady` on.
      if (!annotationOf(set, "neverReady") || annotationOf(set, "preparedBoot")) return set;
      await this.sets.discard(set);
      return undefined;
    });
    if (kept) throw mayHoldWork(annotationOf(kept, "name"));
  }

  /** A pod from the warm pool was made without these annotations. No session is ready until its pod has them. */
  private forbidEviction(id: string): Promise<void> {
    return retryConflicts(async (attempt) => {
      const { pods } = this.inventory;
      const pod = attempt === 0 ? pods.get(podName(id)) : await pods.fetch(podName(id));
      if (!pod || Object.keys(DO_NOT_EVICT).every((name) => pod.metadata.annotations?.[name])) return;
      const metadata = { ...pod.metadata, annotations: { ...pod.metadata.annotations, ...DO_NOT_EVICT } };
      await unless("not-found", this.api.replace("pods", { ...pod, metadata }));
    });
  }

  private stop(set: SandboxSet, reason?: string, wakeAt?: Date): Promise<SandboxSet> {
    const annotations: Annotations = {
      reason,
      wakeAt: wakeAt?.toISOString(),
      preparedBoot: undefined,
      pausedAt: new Date().toISOString(),
    };
    // A replica of the first release prepares a session without removing `neverReady`.
    if (annotationOf(set, "preparedBoot")) annotations.neverReady = undefined;
    return this.sets.change(set, { run: false, annotations });
  }

  private async volumeGoneError(set: SandboxSet): Promise<NetclodeError> {
    // Deleting a session deletes its claim too. In that case this throws "session-not-found" instead.
    const { metadata } = await this.find(set.metadata.name, "fresh");
    return new NetclodeError(
      "session-failed",
      `Session ${annotationOf(set, "name")} has lost its home: the volume claim ${this.api.namespace}/${metadata.name} was deleted. Ask the operator to restore it, or delete the session.`,
    );
  }

  private async volumeDeletingError(set: SandboxSet): Promise<NetclodeError> {
    const { metadata } = await this.find(set.metadata.name, "fresh");
    return new NetclodeError(
      "failed",
      `Session ${annotationOf(set, "name")} was not paused, since that would lose its files: someone has deleted the volume claim ${this.api.namespace}/${metadata.name}, which lasts only while the session runs. Copy them out with \`netclode cp\`.`,
    );
  }

  /** If a resume comes before Kubernetes has acted on the pause, it would keep the pod that the pause should end. */
  private async deleteOldPod(paused: SandboxSet): Promise<void> {
    const id = paused.metadata.name;
    const pod = await this.inventory.pods.fetch(podName(id));
    if (!pod || pod.metadata.deletionTimestamp) return;
    // The pod is the old one only if nobody else resumed the set before the pod was read.
    if ((await this.find(id, "fresh")).metadata.generation !== paused.metadata.generation) return;
    await unless("conflict", this.api.delete("pods", pod.metadata.name, { uid: pod.metadata.uid }));
    await this.inventory.pods.fetch(pod.metadata.name);
  }

  /**
   * Runs `work` on the session's set, and again on a fresh copy whenever its write meets a conflict. Work that always
   * writes can start from memory, since the write fails if memory lags. Work that may decide to write nothing needs a
   * fresh copy, unless the caller has acted on memory and will act again when that changes, as the preparer does.
   */
  private update<Result>(id: string, read: Read, work: (set: SandboxSet) => Promise<Result>): Promise<Result> {
    return retryConflicts(async (attempt) => {
      try {
        return await work(await this.find(id, attempt === 0 ? read : "fresh"));
      } catch (error) {
        throw hasReason(error, "not-found") ? notFound(id) : error;
      }
    });
  }

  private async find(id: string, read: Read): Promise<SandboxSet> {
    let set: SandboxSet | undefined;
    if (read === "cached" && this.inventory.get(id)) set = this.inventory.sets.get(id);
    else if (ID_FORM.test(id)) set = await this.inventory.sets.fetch(id);
    if (!set || labelOf(set, "phase") !== "session" || set.metadata.deletionTimestamp) throw notFound(id);
    if (isNewerSet(set)) throw newerSetError(set);
    return set;
  }
}

function hasChanged({ metadata }: SandboxSet, sinceVersion: string | undefined): boolean {
  return sinceVersion !== undefined && sinceVersion !== metadata.resourceVersion;
}

function notFound(id: string): NetclodeError {
  return new NetclodeError("session-not-found", `There is no session "${id}". See \`netclode ls\`.`);
}
