// Creates a session in steps that any replica may repeat, or abandon at any point:
//   1. take a set, from the pool or new, and mark it "creating"
//   2. store the setup under the request's name, which settles which set the request gets
//   3. reserve the session's name, and check that its owner has room
//   4. mark the set "session", and start it unless it is a fork
// Everything made on the way belongs to the set, so deleting a "creating" set undoes it all.
import { hasReason, NetclodeError } from "#lib/base/errors.js";
import { formatBytes } from "#lib/base/units.js";
import { type Api, retryConflicts, type Stored, unless } from "#lib/cluster/api.js";
import { secretOf } from "#lib/cluster/objects.js";
import { MIB } from "#proto/limits.js";
import type { NewSandbox, Sandbox, Size } from "../sandboxes.js";
import type { Inventory } from "./inventory.js";
import {
  type Annotations,
  annotationOf,
  isNewerSet,
  labelOf,
  newerSetError,
  reservationName,
  setupName,
} from "./labels.js";
import { ownedBy } from "./manifests.js";
import { checkOwnerLimit } from "./owner-limit.js";
import type { SandboxSet, StatefulSets } from "./stateful-sets.js";
import { sandboxOf } from "./status.js";

/** With less, the agent itself cannot start. */
const MIN_MEMORY_BYTES = 128 * MIB;
const MIN_CPUS = 0.1;

export class Creation {
  /** Pool members that this replica is claiming, so that its own requests do not collide. */
  private readonly claiming = new Set<string>();

  constructor(
    private readonly api: Api,
    private readonly inventory: Inventory,
    private readonly sets: StatefulSets,
    private readonly defaults: Size,
  ) {}

  async create(request: NewSandbox): Promise<Sandbox> {
    const size = this.sizeFor(request.size);
    const set = await retryConflicts(async () => {
      const chosen = (await this.findEarlier(request)) ?? (await this.takeSet(request, size));
      try {
        return await this.complete(chosen, request);
      } catch (error) {
        if (hasReason(error, "not-found")) throw startAgain();
        // After a lost connection the set stays, for the retry. If none comes, the leader deletes it.
        if (!hasReason(error, "conflict", "unavailable")) await this.abandon(chosen).catch(() => {});
        throw error;
      }
    });
    return this.inventory.get(set.metadata.name) ?? sandboxOf(set, this.inventory.stateOf(set));
  }

  private sizeFor(asked: Size): Size {
    const size = {
      cpus: asked.cpus || this.defaults.cpus,
      memoryBytes: asked.memoryBytes || this.defaults.memoryBytes,
      diskBytes: asked.diskBytes || this.defaults.diskBytes,
    };
    if (size.cpus >= MIN_CPUS && size.memoryBytes >= MIN_MEMORY_BYTES) return size;
    throw new NetclodeError(
      "invalid",
      `A session needs at least ${MIN_CPUS} CPUs and ${formatBytes(MIN_MEMORY_BYTES)} of memory. Ask for more.`,
    );
  }

  private async findEarlier({ owner, requestId }: NewSandbox): Promise<SandboxSet | undefined> {
    const isSame = (set: SandboxSet): boolean =>
      annotationOf(set, "requestId") === requestId && annotationOf(set, "owner") === owner;
    const known = this.sets.inPhase("session").find(isSame) ?? this.sets.inPhase("creating").find(isSame);
    return known && this.fetchLive(known.metadata.name);
  }

  private async takeSet({ owner, name, requestId, fork, setup, image }: NewSandbox, size: Size): Promise<SandboxSet> {
    const annotations: Annotations = { owner, name, requestId, createdAt: new Date().toISOString() };
    if (setup.fence) annotations.fenced = "true";
    if (image) Object.assign(annotations, { image: image.name, imageRef: image.firstRef });
    // The name is really checked when it is reserved. This early check only avoids wasting a member of the pool.
    const sameName = this.inventory
      .list()
      .find((other) => other.owner === owner && other.name.toLowerCase() === name.toLowerCase());
    if (sameName && sameName.requestId !== requestId && (await this.fetchLive(sameName.id))) throw nameTaken(name);

    // A member of the pool already runs an agent on its home.
    if (fork) {
      return this.sets.add("creating", size, { ...annotations, forkSource: fork.id, forkSnapshot: fork.snapshot });
    }
    for (const id of image ? [] : this.poolFor(size)) {
      if (this.claiming.has(id)) continue;
      this.claiming.add(id);
      try {
        const claimed = await unless("not-found", this.claim(id, annotations));
        if (claimed) return claimed;
      } finally {
        this.claiming.delete(id);
      }
    }
    return this.sets.add("creating", size, annotations);
  }

  /** The ids of the pool's members that fit, running ones first. One that is still starting also beats a new set. */
  private poolFor(size: Size): string[] {
    const members = this.sets.inPhase("pool").filter((set) => this.sets.isCurrent(set, size));
    const inState = (kind: string): SandboxSet[] => members.filter((set) => this.inventory.stateOf(set).kind === kind);
    return [...inState("running"), ...inState("starting")].map((set) => set.metadata.name);
  }

  private claim(id: string, annotations: Annotations): Promise<SandboxSet | undefined> {
    return retryConflicts(async (attempt) => {
      const member = attempt === 0 ? this.inventory.sets.get(id) : await this.fetchLive(id);
      return member && labelOf(member, "phase") === "pool"
        ? this.sets.change(member, { phase: "creating", annotations })
        : undefined;
    });
  }

  private async complete(set: SandboxSet, request: NewSandbox): Promise<SandboxSet> {
    if (labelOf(set, "phase") === "session") return set;
    const { owner, requestId, setup } = request;
    const name = annotationOf(set, "name");

    const secret = secretOf(ownedBy(set, setupName(owner, requestId)), "setup", JSON.stringify(setup));
    const stored = await this.api.ensure("secrets", secret);
    const winner = await this.otherHolder("secrets", stored, set);
    if (winner) {
      await this.abandon(set);
      if (isNewerSet(winner)) throw newerSetError(winner);
      return this.complete(winner, request);
    }

    const isNew = set.spec?.replicas === 0;
    const reserving = this.api.ensure("configmaps", { metadata: ownedBy(set, reservationName(owner, name)) });
    const [reservation] = await Promise.all([
      reserving,
      checkOwnerLimit(this.api, set, request.maxPerOwner),
      isNew ? this.sets.ensureKeyAndVolume(set) : this.requireVolume(set),
    ]);
    if (await this.otherHolder("configmaps", reservation, set)) throw nameTaken(name);

    const isEmpty =
      stored.data?.setup === secret.data?.setup && setup.repos.length + Object.keys(setup.env).length === 0;
    const annotations = { emptySetup: isEmpty ? "true" : undefined, neverReady: "true" };
    return this.sets.change(set, { phase: "session", run: !annotationOf(set, "forkSource"), annotations });
  }

  /** A member of the pool whose volume has been deleted would run well, and lose its home at the first pause. */
  private async requireVolume(member: SandboxSet): Promise<void> {
    if ((await this.sets.volumeState(member)) === "present") return;
    await this.abandon(member);
    throw startAgain();
  }

  /**
   * `lock` is the setup's Secret or the name's ConfigMap. Returns the set that it belongs to, unless that is `own`.
   * If its set has gone, this deletes the lock and throws "conflict", so that the create starts again.
   */
  private async otherHolder<K extends "secrets" | "configmaps">(
    kind: K,
    lock: Stored<K>,
    own: SandboxSet,
  ): Promise<SandboxSet | undefined> {
    const holder = labelOf(lock, "session");
    if (holder === own.metadata.name) return undefined;
    const other = holder ? await this.fetchLive(holder) : undefined;
    if (other) return other;
    await this.api.delete(kind, lock.metadata.name, { uid: lock.metadata.uid });
    throw startAgain();
  }

  private abandon({ metadata }: SandboxSet): Promise<void> {
    return retryConflicts(async () => {
      const set = await this.fetchLive(metadata.name);
      if (set && labelOf(set, "phase") === "creating") await this.sets.discard(set);
    });
  }

  /** Reads the set from the API server. One that is being deleted counts as gone. */
  private async fetchLive(id: string): Promise<SandboxSet | undefined> {
    const set = await this.inventory.sets.fetch(id);
    return set?.metadata.deletionTimestamp ? undefined : set;
  }
}

function nameTaken(name: string): NetclodeError {
  return new NetclodeError(
    "already-exists",
    `You already have a session named ${name}. Choose another name, or attach with \`netclode shell ${name}\`.`,
  );
}

function startAgain(): NetclodeError {
  return new NetclodeError("conflict", "Another request kept changing the new session. Try again.");
}
