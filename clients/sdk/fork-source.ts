// The ways of naming what a new session is a copy of.
import { NetclodeError } from "#lib/base/errors.js";
import { printable } from "#lib/base/printable.js";
import { refOf, type Session, type SessionRef } from "./session.js";
import { nameOf, type SnapshotRef } from "./snapshot.js";

/** "SESSION", "SESSION@SNAPSHOT", a session, or the two apart. With no snapshot, it is the files as they are now. */
export type ForkSource = string | Session | { session: SessionRef; snapshot?: SnapshotRef | undefined };

/** An owner's name may hold an @, as an e-mail address does. The names of sessions and snapshots cannot. */
const SESSION_AT_SNAPSHOT = /^((?:[^/]+\/)?[^@/]+)(?:@([^@/]+))?$/;

/** Returns the source as the protocol has it. */
export function readForkSource(source: ForkSource): { session: string; snapshot: string } {
  if (typeof source === "string") {
    const [, session, snapshot = ""] = SESSION_AT_SNAPSHOT.exec(source.trim()) ?? [];
    if (session !== undefined) return { session, snapshot };
    const message = `"${printable(source, 200)}" names nothing to fork. Write it as SESSION or SESSION@SNAPSHOT.`;
    throw new NetclodeError("invalid", message);
  }
  if (!("session" in source)) return { session: source.id, snapshot: "" };
  const { session, snapshot = "" } = source;
  return { session: refOf(session), snapshot: nameOf(snapshot) };
}
