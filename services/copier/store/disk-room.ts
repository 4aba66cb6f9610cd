// How much of the disk snapshots may use. They share it with the home, so they stop before it is full.
import { statfsSync } from "node:fs";
import { NetclodeError } from "#lib/base/errors.js";
import { formatBytes } from "#lib/base/units.js";
import { MIB } from "#proto/limits.js";

const CHECK_MS = 50;

/** What must stay free: this share of the disk, but no more than `maxBytes`. */
export interface Floor {
  share: number;
  maxBytes: number;
}

/** For a snapshot that nobody has asked for. */
export const AUTOMATIC_FLOOR: Floor = { share: 0.1, maxBytes: 2048 * MIB };
/** For a snapshot or a fork that the user is waiting for. */
export const REQUESTED_FLOOR: Floor = { share: 0.02, maxBytes: 128 * MIB };

export function diskIsFull(): NetclodeError {
  return new NetclodeError("limit", "The session's disk is full. Delete files or snapshots to free some space.");
}

export function freeBytes(folder: string): number {
  const { bavail, bsize } = statfsSync(folder);
  return bavail * bsize;
}

/** Throws "limit" if the disk of `folder` has less free space than `floor`. */
export function requireRoom(folder: string, { share, maxBytes }: Floor): void {
  const { blocks, bsize } = statfsSync(folder);
  const floorBytes = Math.min(maxBytes, Math.round(blocks * bsize * share));
  if (freeBytes(folder) >= floorBytes) return;
  throw new NetclodeError(
    "limit",
    `Less than ${formatBytes(floorBytes)} of the session's disk would be left free. Delete files or snapshots to free some space.`,
  );
}

/** Runs `work` with a signal that also aborts as soon as the free space falls below `floor`. */
export async function whileThereIsRoom<Result>(
  folder: string,
  floor: Floor,
  signal: AbortSignal | undefined,
  work: (signal: AbortSignal) => Promise<Result>,
): Promise<Result> {
  requireRoom(folder, floor);
  const outOfRoom = new AbortController();
  const timer = setInterval(() => {
    try {
      requireRoom(folder, floor);
    } catch (error) {
      outOfRoom.abort(error);
    }
  }, CHECK_MS);
  try {
    return await work(signal ? AbortSignal.any([signal, outOfRoom.signal]) : outOfRoom.signal);
  } finally {
    clearInterval(timer);
  }
}
