// What a snapshot is called, why it was taken, and which ones are pruned.
import { NetclodeError } from "#lib/base/errors.js";
import { printable } from "#lib/base/printable.js";
import { isSameSnapshotName } from "#lib/base/snapshot-names.js";

const NAME_FORM = /^[a-z0-9][a-z0-9._-]{0,62}$/i;
const MAX_NAMED = 100;
const KEPT_TURNS = 20;
const KEPT_DAYS = 7;
const KEPT_UNDOS = 5;

/** A user asked for it, a coding agent's turn ended, or a restore was about to begin. */
export type SnapshotKind = "named" | "turn" | "undo";

const NAME_PREFIXES: Readonly<Record<SnapshotKind, string>> = {
  named: "snapshot-",
  turn: "auto-",
  undo: "before-restore-",
};

export interface Snapshot {
  /** restic's. */
  id: string;
  name: string;
  kind: SnapshotKind;
  createdAt: Date;
}

export function findByName(snapshots: Snapshot[], typed: string): Snapshot | undefined {
  return snapshots.find(({ name }) => isSameSnapshotName(name, typed));
}

/** Returns the name of a new snapshot: `wanted`, or else one that counts on from the others. Throws if it cannot be. */
export function nameForNew(snapshots: Snapshot[], kind: SnapshotKind, wanted: string): string {
  if (kind === "named" && snapshots.filter((snapshot) => snapshot.kind === "named").length >= MAX_NAMED) {
    throw new NetclodeError(
      "limit",
      `A session may have ${MAX_NAMED} named snapshots. Delete one with \`netclode snapshots delete\`.`,
    );
  }
  if (!wanted) {
    const form = new RegExp(`^${NAME_PREFIXES[kind]}(\\d{1,15})$`, "i");
    const numbers = snapshots.map(({ name }) => Number(form.exec(name)?.[1] ?? 0));
    return `${NAME_PREFIXES[kind]}${Math.max(0, ...numbers) + 1}`;
  }
  if (!NAME_FORM.test(wanted)) {
    throw new NetclodeError(
      "invalid",
      `"${printable(wanted, 80)}" cannot be a snapshot's name. Use up to 63 letters, digits, dots, dashes and underscores, starting with a letter or digit.`,
    );
  }
  if (findByName(snapshots, wanted)) {
    throw new NetclodeError(
      "already-exists",
      `The session already has a snapshot named "${wanted}". Delete it, or choose another name.`,
    );
  }
  return wanted;
}

/** The automatic snapshots that are no longer kept, out of all of a session's, oldest first. */
export function expired(snapshots: Snapshot[]): Snapshot[] {
  const turns = snapshots.filter(({ kind }) => kind === "turn");
  const undos = snapshots.filter(({ kind }) => kind === "undo");
  const lastOfEachDay = new Map(turns.map((turn) => [turn.createdAt.toISOString().slice(0, 10), turn]));
  const kept = new Set([
    ...turns.slice(-KEPT_TURNS),
    ...[...lastOfEachDay.values()].slice(-KEPT_DAYS),
    ...undos.slice(-KEPT_UNDOS),
  ]);
  return [...turns, ...undos].filter((snapshot) => !kept.has(snapshot));
}
