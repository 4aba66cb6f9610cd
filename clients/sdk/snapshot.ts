// The Snapshot type. The calls that take and restore snapshots are in snapshots.ts.
import type { HomeSnapshot } from "#proto/netclode/v1/snapshot_pb.js";
import { isoTime } from "./time.js";

/** One state of a session's home. It is plain JSON, and is what the CLI prints with --json. */
export interface Snapshot {
  /** Unique in its session, in any letter case. */
  name: string;
  createdAt: string;
  /** True if netclode took it, after a turn or before a restore. Only these are ever pruned. */
  automatic: boolean;
}

/** A snapshot, or its name. */
export type SnapshotRef = string | Snapshot;

export function nameOf(snapshot: SnapshotRef): string {
  return typeof snapshot === "string" ? snapshot : snapshot.name;
}

/** @internal */
export function toSnapshot({ name, createdAt, automatic }: HomeSnapshot): Snapshot {
  return { name, createdAt: isoTime(createdAt) ?? "", automatic };
}
