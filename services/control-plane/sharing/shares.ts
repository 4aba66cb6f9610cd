// The users with whom sessions are shared. Every replica hears when a share changes or expires.
import { NetclodeError } from "#lib/base/errors.js";
import { MAX_TIMER_MS } from "#lib/base/waiting.js";
import { type Records, updateOrAdd } from "#lib/records/records.js";
import type { SharedRoles } from "../auth/principal.js";
import { openDisposable, type RecordStore } from "../backends/records.js";
import { SHARE_RECORDS, type ShareRecord, type UserShare } from "./share-record.js";

const MAX_USERS_PER_SESSION = 100;

export class Shares implements SharedRoles {
  private readonly listeners = new Set<(sessionId: string) => void>();
  /** By session id: the timer for the next of its shares to expire. */
  private readonly expiries = new Map<string, NodeJS.Timeout>();

  private constructor(readonly records: Records<ShareRecord>) {
    records.watch((id) => this.onChange(id));
    for (const { id } of records.list()) this.onChange(id);
  }

  static async open(store: RecordStore): Promise<Shares> {
    return new Shares(await openDisposable(store, SHARE_RECORDS, "Owners must then share their sessions again."));
  }

  roleOf(sessionId: string, user: string): "worker" | "watcher" | undefined {
    const share = this.list(sessionId).find((entry) => entry.user === user);
    if (!share) return undefined;
    return share.isReadOnly ? "watcher" : "worker";
  }

  /** From memory. */
  list(sessionId: string): UserShare[] {
    return this.records.get(sessionId)?.users.filter(isCurrent) ?? [];
  }

  /** Brings memory up to date with what another replica may have done just now. */
  async refresh(sessionId: string): Promise<void> {
    await this.records.fetch(sessionId);
  }

  /** Calls `listener` with the id of each session whose shares may have changed. The result unsubscribes. */
  watch(listener: (sessionId: string) => void): () => void {
    this.listeners.add(listener);
    return () => this.listeners.delete(listener);
  }

  /** Replaces any share that the user has. */
  async add(sessionId: string, share: UserShare): Promise<void> {
    const change = (record: ShareRecord): ShareRecord => {
      const others = without(record, share.user);
      if (others.length < MAX_USERS_PER_SESSION) return { ...record, users: [...others, share] };
      throw new NetclodeError(
        "limit",
        `The session is shared with ${MAX_USERS_PER_SESSION} users, which is the limit. Unshare it with one first.`,
      );
    };
    await updateOrAdd(this.records, { id: sessionId, users: [] }, change);
  }

  async remove(sessionId: string, user: string): Promise<void> {
    await this.records.update(sessionId, (record) => ({ ...record, users: without(record, user) }));
  }

  private onChange(id: string): void {
    clearTimeout(this.expiries.get(id));
    this.expiries.delete(id);
    const next = Math.min(...this.list(id).flatMap(({ expiresAt }) => expiresAt ?? []));
    if (Number.isFinite(next)) {
      this.expiries.set(id, setTimeout(() => this.onChange(id), Math.min(next - Date.now(), MAX_TIMER_MS)).unref());
    }
    for (const listener of this.listeners) listener(id);
  }
}

function isCurrent({ expiresAt }: UserShare): boolean {
  return expiresAt === undefined || expiresAt > Date.now();
}

function without({ users }: ShareRecord, user: string): UserShare[] {
  return users.filter((share) => share.user !== user && isCurrent(share));
}
