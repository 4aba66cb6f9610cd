// Keeps a copy of some Kubernetes objects in memory, through every failure of its watch.
//
// The official informer stops for good at most errors, cannot notice silence, and cannot be told of this
// replica's own writes.
import { createInterface } from "node:readline";
import { hasReason, messageOf } from "#lib/base/errors.js";
import { backoffMs, sleep } from "#lib/base/waiting.js";
import type { Logger } from "#lib/host/logger.js";
import { type Api, errorOf, type Identity, type Kind, type Stored } from "./api.js";

const PAGE_SIZE = "500";
/**
 * The server is asked to end each watch after this long, so one that lasts much longer has gone silent. Shorter
 * would wake an idle replica more often. Only a watch that brings revoked tokens or denied hosts is worth that.
 */
const WATCH_SECONDS = { urgent: 20, ordinary: 60, relaxed: 300 };
const SILENCE_MS = 5_000;
/** A watch that ends sooner than this counts as a failure, even if it ends cleanly. */
const SHORT_WATCH_MS = 2_000;
const MAX_RETRY_MS = 10_000;

/** How soon a watch that has gone silent must be noticed. Changes arrive at once either way. */
export type Urgency = keyof typeof WATCH_SECONDS;

export class Informer<K extends Kind> {
  private readonly objects = new Map<string, Stored<K>>();
  /** The last version of each object known to be deleted, by uid, until the watch catches up with that. */
  private readonly deleted = new Map<string, string>();
  /** Memory holds every change up to this version. */
  private position = "0";

  constructor(
    private readonly api: Api,
    private readonly kind: K,
    private readonly selector: Record<string, string>,
    private readonly log: Logger,
    private readonly onChange: (object: Stored<K>, isGone: boolean) => void,
    private readonly urgency: Urgency = "ordinary",
  ) {}

  /** Resolves once memory is filled, and keeps it current until the API closes. */
  async start(): Promise<void> {
    await this.relist();
    this.follow().catch(() => {});
  }

  get(name: string): Stored<K> | undefined {
    return this.objects.get(name);
  }

  list(): Stored<K>[] {
    return [...this.objects.values()];
  }

  /** Takes in the answer to a call, unless the watch has already brought something newer. */
  observe(object: Stored<K>): Stored<K> {
    if (isNewer(object.metadata.resourceVersion, this.position)) this.put(object);
    return object;
  }

  /** Takes in a deletion that a call has made or revealed. */
  forget({ name, uid }: Identity): void {
    const known = this.objects.get(name);
    if (known?.metadata.uid !== uid) return;
    this.deleted.set(uid, known.metadata.resourceVersion);
    this.drop(known);
  }

  /** Reads one object from the API, and brings memory up to date with it. */
  async fetch(name: string): Promise<Stored<K> | undefined> {
    const known = this.objects.get(name);
    const found = await this.api.get(this.kind, name);
    if (found) return this.observe(found);
    if (known) this.forget(known.metadata);
    return undefined;
  }

  private async follow(): Promise<void> {
    let failures = 0;
    let mustRelist = false;
    for (;;) {
      let startedAt = Number.POSITIVE_INFINITY;
      try {
        if (mustRelist) await this.relist();
        mustRelist = false;
        startedAt = performance.now();
        await this.watch();
      } catch (error) {
        this.api.signal.throwIfAborted();
        // Listing afresh recovers from every cause, even an expired position or an etcd restored from a backup.
        mustRelist = true;
        const level = hasReason(error, "conflict") ? "debug" : "warn";
        this.log[level]({ kind: this.kind, reason: messageOf(error) }, "watch failed");
      }
      if (performance.now() - startedAt > SHORT_WATCH_MS) {
        failures = 0;
      } else {
        await sleep(backoffMs(failures, 250, MAX_RETRY_MS), this.api.signal);
        failures++;
      }
    }
  }

  private async relist(): Promise<void> {
    const listed = new Map<string, Stored<K>>();
    const before = this.list();
    let page = { resourceVersion: "", continue: "" };
    do {
      const { items, metadata } = await this.api.list(this.kind, {
        ...this.selector,
        limit: PAGE_SIZE,
        continue: page.continue,
      });
      for (const item of items) listed.set(item.metadata.uid, item);
      page = { continue: "", ...metadata };
    } while (page.continue);

    this.position = page.resourceVersion;
    // What memory held before the list began is older than the list, whatever the version numbers say.
    const stale = new Set(before);
    for (const object of listed.values()) this.put(object, stale);
    for (const known of this.list()) {
      const isAhead = !stale.has(known) && isNewer(known.metadata.resourceVersion, this.position);
      if (!listed.has(known.metadata.uid) && !isAhead) this.drop(known);
    }
    for (const [uid, version] of this.deleted) {
      if (!listed.has(uid) && !isNewer(version, this.position)) this.deleted.delete(uid);
    }
  }

  private async watch(): Promise<void> {
    const seconds = WATCH_SECONDS[this.urgency];
    const query = {
      ...this.selector,
      resourceVersion: this.position,
      allowWatchBookmarks: "true",
      timeoutSeconds: String(seconds),
    };
    const response = await this.api.watch(this.kind, query, seconds * 1000 + SILENCE_MS);
    try {
      for await (const line of createInterface({ input: response })) {
        const { type, object } = JSON.parse(line);
        if (type === "ERROR") throw errorOf(object);
        this.position = object.metadata.resourceVersion;
        if (type === "ADDED" || type === "MODIFIED") this.put(object);
        if (type !== "DELETED") continue;
        this.deleted.delete(object.metadata.uid);
        const known = this.objects.get(object.metadata.name);
        if (known && known.metadata.uid === object.metadata.uid) this.drop(known);
      }
    } finally {
      response.destroy();
    }
  }

  /** Ignores an object that is older than the one in memory, unless that one is among the `stale`. */
  private put(object: Stored<K>, stale?: Set<Stored<K>>): void {
    const { name, uid, resourceVersion } = object.metadata;
    const known = this.objects.get(name);
    if (this.deleted.has(uid) || known?.metadata.resourceVersion === resourceVersion) return;
    if (known && !stale?.has(known) && isNewer(known.metadata.resourceVersion, resourceVersion)) return;
    // This field is most of an object's size. Dropping it is safe: the API server keeps it if a write leaves it out.
    object.metadata.managedFields = undefined;
    this.objects.set(name, object);
    this.notify(object, false);
  }

  private drop(object: Stored<K>): void {
    this.objects.delete(object.metadata.name);
    this.notify(object, true);
  }

  private notify(object: Stored<K>, isGone: boolean): void {
    try {
      this.onChange(object, isGone);
    } catch (error) {
      this.log.error({ err: error, kind: this.kind, name: object.metadata.name }, "change not handled");
    }
  }
}

/** The versions of one kind of object are rising whole numbers. */
function isNewer(version: string, than: string): boolean {
  return version.length === than.length ? version > than : version.length > than.length;
}
