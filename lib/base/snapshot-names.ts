// How users name a snapshot of a session's home.
import { NetclodeError } from "./errors.js";
import { printable } from "./printable.js";

export function isSameSnapshotName(name: string, typed: string): boolean {
  return name.toLowerCase() === typed.trim().toLowerCase();
}

/** Throws "not-found" if there is none. `session` is what the user calls the session. */
export function findSnapshotNamed<Snapshot extends { name: string }>(
  snapshots: Snapshot[],
  typed: string,
  session: string,
): Snapshot {
  const found = snapshots.find(({ name }) => isSameSnapshotName(name, typed));
  if (found) return found;
  throw new NetclodeError(
    "not-found",
    `Session ${session} has no snapshot "${printable(typed, 80)}". See \`netclode snapshots list ${session}\`.`,
  );
}
