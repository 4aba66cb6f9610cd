// Runs each sandbox as a StatefulSet: one replica is running, and none is paused.
import * as v from "valibot";
import { hasReason, NetclodeError } from "../../../../lib/base/errors.js";
import type { Logger } from "../../../../lib/host/logger.js";
import { mayHoldWork } from "../../sessions/check-request.js";
import type { Backend, NewSandbox, PauseOptions, RemoveOptions, Sandbox, Setup } from "../sandboxes.js";
import { Api, retryConflicts, unless } from "./api.js";
import { Creation } from "./creation.js";
import { Inventory } from "./inventory.js";
import { KubernetesCredentials } from "./kubernetes-credentials.js";
import {
  isNewerFormat,
  labelOf,
  type Notes,
  newerFormatError,
  noteOf,
  podName,
  reservationName,
  setupName,
} from "./labels.js";
import { Leadership } from "./lease-election.js";
import { defaultSize, readSecret } from "./manifests.js";
import { type KubernetesSettings, readKubernetesSettings } from "./settings.js";
import { type SandboxSet, Sets } from "./stateful-sets.js";
import { Upkeep } from "./warm-pool.js";

const ID_FORM = /^[a-z][a-z0-9]{11}$/;
/** The variables are checked but not copied, since a schema's record would drop one named "constructor". */
const SETUP = v.pipe(
  v.string(),
  v.parseJson(),
  v.object({
    repos: v.array(v.string()),
    env: v.custom<Setup["env"]>((env) => v.is(v.record(v.string(), v.string()), env)),
  }),
);

export async function openKubernetesBackend(env: NodeJS.ProcessEnv, log: Logger): Promise<Backend> {
  const settings = readKubernetesSettings(env);
  const context = settings.NETCLODE_KUBE_CONTEXT;
  const api = new Api(settings.NETCLODE_SANDBOX_NAMESPACE, context ? { context, path: env.KUBECONFIG } : undefined);
  try {
    const inventory = new Inventory(api, settings.NETCLODE_START_PATIENCE, log);
    const [credentials] = await Promise.all([KubernetesCredentials.open(api, log), inventory.start()]);
    const leadership = new Leadership(api, log);
    await leadership.start();
    return new KubernetesBackend(api, inventory, credentials, leadership, settings, log);
  } catch (error) {
    api.close();
    throw error;
  }
}

class KubernetesBackend implements Backend {
  private readonly sets: Sets;
  private readonly creation: Creation;

  constructor(
    private readonly api: Api,
    private readonly inventory: Inventory,
    readonly credentials: KubernetesCredentials,
    private readonly leadership: Leadership,
    settings: KubernetesSettings,
    log: Logger,
  ) {
    this.sets = new Sets(api, inventory.sets, settings, credentials.masterKey);
    this.creation = new Creation(api, inventory, this.sets, defaultSize(settings));
    this.lead((signal) =>
      new Upkeep(inventory, this.sets, settings.NETCLODE_POOL_SIZE, log).run(signal).catch(() => {}),
    );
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

  async readSetup(id: string): Promise<Setup> {
    const set = await this.find(id, false);
    if (noteOf(set, "emptySetup")) return { repos: [], env: {} };
    const name = setupName(noteOf(set, "owner"), noteOf(set, "requestId"));
    const secret = await this.api.get("secrets", name);
    if (secret && isNewerFormat(secret)) throw newerFormatError(`The Secret ${name}`, secret);
    // Without its variables the user can still reach the files, which matter more.
    const setup = v.safeParse(SETUP, secret && readSecret(secret, "setup"));
    return setup.success ? setup.output : { repos: [], env: {} };
  }

  markPrepared(id: string, boot: string, warning: string): Promise<void> {
    return this.update(id, false, async (set) => {
      const state = this.inventory.stateOf(set);
      if (state.kind !== "running" || state.boot !== boot || state.isPrepared) return;
      const reason = `${state.reason} ${warning}`.trim() || undefined;
      await this.sets.change(set, {
        notes: { preparedBoot: boot, reason, neverReady: undefined, usedAt: new Date().toISOString() },
      });
    });
  }

  resume(id: string): Promise<void> {
    return this.update(id, true, async (found) => {
      const hasFailed = this.inventory.stateOf(found).kind === "failed";
      if (!hasFailed && found.spec?.replicas !== 0) return;
      if ((await this.sets.volumeOf(found)) !== "present") throw await this.homeIsGone(found);
      // A failed pod would go on with the image and settings that it has, after an ever longer back-off.
      const set = hasFailed ? await this.stop(found, undefined) : found;
      await Promise.all([this.sets.ensureKey(set), this.endPod(set)]);
      await this.sets.change(set, { run: true, notes: { reason: undefined, preparedBoot: undefined } });
    });
  }

  async pause(id: string, { reason, ifVersion }: PauseOptions = {}): Promise<void> {
    const isStale = await this.update(id, true, async (set) => {
      if (ifVersion !== undefined && ifVersion !== set.metadata.resourceVersion) return true;
      if (set.spec?.replicas === 0) return false;
      const isRunning = this.inventory.stateOf(set).kind === "running";
      if (isRunning && (await this.sets.volumeOf(set)) === "going") throw await this.homeIsGoing(set);
      await this.stop(set, reason);
      return false;
    });
    if (isStale) throw new NetclodeError("conflict", "The session changed meanwhile, so it was not paused.");
  }

  async keepAwake(id: string, until: Date): Promise<void> {
    await this.update(id, false, (set) => this.sets.change(set, { notes: { keepAwakeUntil: until.toISOString() } }));
  }

  async markUsed(id: string): Promise<void> {
    await this.update(id, false, (set) => this.sets.change(set, { notes: { usedAt: new Date().toISOString() } }));
  }

  async remove(id: string, { onlyIfNeverReady }: RemoveOptions = {}): Promise<void> {
    if (onlyIfNeverReady) return this.removeIfNeverReady(id);
    const { metadata } = await this.find(id, false);
    const wasThere = await this.api.delete("statefulsets", id, { uid: metadata.uid });
    this.inventory.sets.forget(metadata);
    if (!wasThere) throw notFound(id);
  }

  lead(duty: (signal: AbortSignal) => void): void {
    this.leadership.add(duty);
  }

  async close(): Promise<void> {
    await this.leadership.stop();
    this.api.close();
    this.inventory.close();
  }

  private async removeIfNeverReady(id: string): Promise<void> {
    const kept = await this.update(id, true, async (set) => {
      // During a rollout, a replica of an older release may have prepared it, and left the first annotation.
      if (!noteOf(set, "neverReady") || noteOf(set, "preparedBoot")) return set;
      await this.sets.discard(set);
      return undefined;
    });
    if (kept) throw mayHoldWork(noteOf(kept, "name"));
  }

  private stop(set: SandboxSet, reason: string | undefined): Promise<SandboxSet> {
    const notes: Notes = { reason, preparedBoot: undefined, pausedAt: new Date().toISOString() };
    // A replica of the first release prepares a session without taking this off.
    if (noteOf(set, "preparedBoot")) notes.neverReady = undefined;
    return this.sets.change(set, { run: false, notes });
  }

  private async homeIsGone(set: SandboxSet): Promise<NetclodeError> {
    // Deleting the session deletes its claim too, and then that is the thing to say.
    const { metadata } = await this.find(set.metadata.name, true);
    return new NetclodeError(
      "session-failed",
      `Session ${noteOf(set, "name")} has lost its home: the volume claim ${this.api.namespace}/${metadata.name} was deleted. Ask the operator to restore it, or delete the session.`,
    );
  }

  private async homeIsGoing(set: SandboxSet): Promise<NetclodeError> {
    const { metadata } = await this.find(set.metadata.name, true);
    return new NetclodeError(
      "failed",
      `Session ${noteOf(set, "name")} was not paused, since that would lose its files: someone has deleted the volume claim ${this.api.namespace}/${metadata.name}, which lasts only while the session runs. Copy them out with \`netclode cp\`.`,
    );
  }

  /** A resume may overtake the controller, which would then keep the pod that the pause was meant to end. */
  private async endPod(paused: SandboxSet): Promise<void> {
    const id = paused.metadata.name;
    const pod = await this.inventory.pods.fetch(podName(id));
    if (!pod || pod.metadata.deletionTimestamp) return;
    // The pod is the old one only if nobody else resumed the set before the pod was read.
    if ((await this.find(id, true)).metadata.generation !== paused.metadata.generation) return;
    await unless("conflict", this.api.delete("pods", pod.metadata.name, { uid: pod.metadata.uid }));
    await this.inventory.pods.fetch(pod.metadata.name);
  }

  /** `mustBeFresh` is for work that may decide to write nothing, and so would not notice that memory lags. */
  private update<Result>(
    id: string,
    mustBeFresh: boolean,
    work: (set: SandboxSet) => Promise<Result>,
  ): Promise<Result> {
    return retryConflicts(async (attempt) => {
      try {
        return await work(await this.find(id, mustBeFresh || attempt > 0));
      } catch (error) {
        throw hasReason(error, "not-found") ? notFound(id) : error;
      }
    });
  }

  private async find(id: string, mustBeFresh: boolean): Promise<SandboxSet> {
    const { sets } = this.inventory;
    const isKnown = !mustBeFresh && this.inventory.get(id);
    const set = isKnown ? sets.get(id) : ID_FORM.test(id) ? await sets.fetch(id) : undefined;
    if (!set || labelOf(set, "phase") !== "session" || set.metadata.deletionTimestamp) throw notFound(id);
    if (isNewerFormat(set)) throw newerFormatError("The session", set);
    return set;
  }
}

function notFound(id: string): NetclodeError {
  return new NetclodeError("session-not-found", `There is no session "${id}". See \`netclode ls\`.`);
}
