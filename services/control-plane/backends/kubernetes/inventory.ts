// What this replica knows of the sandboxes: the watched objects, and the state derived from them.
import { abortable, Deferred } from "#lib/base/waiting.js";
import type { Api, Stored } from "#lib/cluster/api.js";
import { Informer } from "#lib/cluster/informer.js";
import type { Logger } from "#lib/host/logger.js";
import type { Sandbox, SandboxState } from "../sandboxes.js";
import { LABEL, labelOf, podName } from "./labels.js";
import { deriveState, sandboxOf } from "./status.js";

type Listener = (id: string) => void;

export class Inventory {
  readonly sets: Informer<"statefulsets">;
  /** Those of agents and of copiers. */
  readonly pods: Informer<"pods">;
  private readonly events: Informer<"events">;
  /** By session id, or by the name of a copier's pod, and then by the Event's name. */
  private readonly eventsById = new Map<string, Map<string, Stored<"events">>>();
  /** Derived when something changes, so that a read costs nothing. It lacks sets that are not yet sessions. */
  private readonly sandboxes = new Map<string, Sandbox>();
  private readonly podWentAt = new Map<string, number>();
  /** For each sandbox whose state will change when a wait has lasted too long. */
  private readonly deadlines = new Map<string, NodeJS.Timeout>();
  private readonly listeners = new Set<Listener>();
  private readonly setListeners = new Set<() => void>();
  private readonly copierListeners = new Set<() => void>();

  constructor(
    api: Api,
    private readonly stuckMs: number,
    log: Logger,
  ) {
    this.sets = new Informer(api, "statefulsets", { labelSelector: LABEL.session }, log, (set) => {
      this.update(set.metadata.name);
      for (const listener of this.setListeners) listener();
    });
    this.pods = new Informer(api, "pods", { labelSelector: `${LABEL.managedBy}=netclode` }, log, (pod, isGone) => {
      if (labelOf(pod, "copier")) {
        for (const listener of this.copierListeners) listener();
        return;
      }
      const id = labelOf(pod, "session");
      if (isGone) this.podWentAt.set(id, Date.now());
      this.update(id);
    });
    // Events only explain why a session waits.
    this.events = new Informer(api, "events", {}, log, (event, isGone) => this.storeEvent(event, isGone), "relaxed");
  }

  async start(): Promise<void> {
    // Sets come last, so that none is first seen without its pod.
    await Promise.all([this.pods.start(), this.events.start()]);
    await this.sets.start();
  }

  get(id: string): Sandbox | undefined {
    return this.sandboxes.get(id);
  }

  list(): Sandbox[] {
    return [...this.sandboxes.values()];
  }

  stateOf(set: Stored<"statefulsets">): SandboxState {
    return this.deriveStateOf(set).state;
  }

  watch(listener: Listener): () => void {
    this.listeners.add(listener);
    return () => this.listeners.delete(listener);
  }

  /** Also hears of sets that are not sessions. */
  watchSets(listener: () => void): () => void {
    this.setListeners.add(listener);
    return () => this.setListeners.delete(listener);
  }

  /** Resolves when the pod of any copier appears, changes or goes. Rejects when `signal` aborts. */
  async nextCopierChange(signal: AbortSignal): Promise<void> {
    const change = new Deferred();
    this.copierListeners.add(change.resolve);
    await abortable(change.promise, signal).finally(() => this.copierListeners.delete(change.resolve));
  }

  /** For a session's id, the Events about its set, its agent's pods and its volume claim. Or those of a copier's pod. */
  eventsAbout(name: string): Stored<"events">[] {
    return [...(this.eventsById.get(name)?.values() ?? [])];
  }

  async refresh(id: string): Promise<Sandbox | undefined> {
    await Promise.all([this.pods.fetch(podName(id)), this.sets.fetch(id)]);
    return this.get(id);
  }

  close(): void {
    for (const timer of this.deadlines.values()) clearTimeout(timer);
    this.listeners.clear();
  }

  private storeEvent(event: Stored<"events">, isGone: boolean): void {
    const id = event.involvedObject.name?.replace(/-0$/, "") ?? "";
    const events = this.eventsById.get(id) ?? new Map();
    if (isGone) events.delete(event.metadata.name);
    else events.set(event.metadata.name, event);
    if (events.size > 0) this.eventsById.set(id, events);
    else this.eventsById.delete(id);
    if (!isGone) this.update(id);
  }

  private deriveStateOf(set: Stored<"statefulsets">): ReturnType<typeof deriveState> {
    const id = set.metadata.name;
    return deriveState(
      { set, pod: this.pods.get(podName(id)), podWentAt: this.podWentAt.get(id), events: this.eventsAbout(id) },
      this.stuckMs,
      Date.now(),
    );
  }

  private update(id: string): void {
    const before = this.sandboxes.get(id);
    const set = this.sets.get(id);
    clearTimeout(this.deadlines.get(id));
    this.deadlines.delete(id);
    if (!set) this.podWentAt.delete(id);
    if (set && labelOf(set, "phase") === "session" && !set.metadata.deletionTimestamp) {
      const { state, expiresAt } = this.deriveStateOf(set);
      if (expiresAt) this.deadlines.set(id, setTimeout(() => this.update(id), expiresAt - Date.now()).unref());
      const after = sandboxOf(set, state);
      if (JSON.stringify(after) === JSON.stringify(before)) return;
      this.sandboxes.set(id, after);
    } else {
      if (!before) return;
      this.sandboxes.delete(id);
    }
    for (const listener of this.listeners) listener(id);
  }
}
