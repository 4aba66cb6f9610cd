// What every replica must know of a session's snapshots without asking its copier: why the automatic ones have
// stopped, and whether its home is being restored.
import { randomUUID } from "node:crypto";
import * as v from "valibot";
import { NetclodeError } from "#lib/base/errors.js";
import { sleep } from "#lib/base/waiting.js";
import type { Records, RecordType } from "#lib/records/records.js";
import { openDisposable, type RecordStore } from "../backends/records.js";
import type { Sandbox } from "../backends/sandboxes.js";

/** A hold that is not renewed lapses, so a replica that is killed leaves no lock behind. */
const HOLD_MS = 10_000;
const RENEW_MS = 3_000;
const MAX_WAIT_MS = 60_000;
const CHECK_MS = 100;

const Note = v.object({
  /** The session's id. */
  id: v.string(),
  warning: v.string(),
  /** No agent may start before `until`, in milliseconds since the epoch. */
  hold: v.optional(v.object({ holder: v.string(), until: v.number() })),
});
type Note = v.InferOutput<typeof Note>;

const NOTES: RecordType<Note> = { name: "snapshots", version: 1, schema: Note };

export class SnapshotNotes {
  private readonly byId: Map<string, Note>;
  private readonly listeners = new Set<(id: string) => void>();

  private constructor(readonly records: Records<Note>) {
    this.byId = new Map(records.list().map((note) => [note.id, note]));
    records.watch((id, note) => this.remember(id, note));
  }

  static async open(store: RecordStore): Promise<SnapshotNotes> {
    return new SnapshotNotes(await openDisposable(store, NOTES, "It holds no snapshots, only warnings about them."));
  }

  /** Calls `listener` with the id of each session whose warning changes. The result unsubscribes. */
  watch(listener: (id: string) => void): () => void {
    this.listeners.add(listener);
    return () => this.listeners.delete(listener);
  }

  /** Why the last automatic snapshot was not taken, or "". */
  warningOf(id: string): string {
    return this.byId.get(id)?.warning ?? "";
  }

  async setWarning(id: string, warning: string): Promise<void> {
    if (warning !== this.warningOf(id)) await this.change(id, (note) => ({ ...note, warning }));
  }

  /** Keeps the session from being resumed while `work` runs. Throws if it is held already. */
  async whileHeld<Result>({ id, name }: Sandbox, work: () => Promise<Result>): Promise<Result> {
    const holder = randomUUID();
    const take = (note: Note): Note => {
      const isAnothers = isHeld(note) && note.hold?.holder !== holder;
      return isAnothers ? note : { ...note, hold: { holder, until: Date.now() + HOLD_MS } };
    };
    let written = this.change(id, take);
    if ((await written).hold?.holder !== holder) throw beingRestored(name);
    const renewal = setInterval(() => {
      written = written.then(() => this.change(id, take));
    }, RENEW_MS);
    try {
      return await work();
    } finally {
      clearInterval(renewal);
      await written;
      await this.change(id, (note) => (note.hold?.holder === holder ? { id, warning: note.warning } : note));
    }
  }

  /** Resolves once the session may be resumed. Throws if that takes too long. */
  async waitWhileHeld({ id, name }: Sandbox, signal: AbortSignal): Promise<void> {
    const giveUpAt = Date.now() + MAX_WAIT_MS;
    while (isHeld(this.byId.get(id))) {
      if (Date.now() > giveUpAt) throw beingRestored(name);
      await sleep(CHECK_MS, signal);
    }
  }

  /** These notes matter most on a full disk. If one cannot be stored, at least this replica knows it. */
  private async change(id: string, change: (note: Note) => Note): Promise<Note> {
    const blank = { id, warning: "" };
    let changed: Note | undefined;
    try {
      if (!this.byId.has(id)) await this.records.add(blank);
      changed = await this.records.update(id, change);
    } catch {
      changed = undefined;
    }
    changed ??= change(this.byId.get(id) ?? blank);
    this.remember(id, changed);
    return changed;
  }

  private remember(id: string, note: Note | undefined): void {
    const hasNewWarning = this.warningOf(id) !== (note?.warning ?? "");
    if (note) this.byId.set(id, note);
    else this.byId.delete(id);
    if (!hasNewWarning) return;
    for (const listener of this.listeners) listener(id);
  }
}

function isHeld(note: Note | undefined): boolean {
  return (note?.hold?.until ?? 0) > Date.now();
}

function beingRestored(name: string): NetclodeError {
  return new NetclodeError("conflict", `The home of session ${name} is being restored. Try again when that is done.`);
}
