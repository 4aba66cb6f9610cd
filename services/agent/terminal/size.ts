// Window sizes.
import { MAX_COLS, MAX_ROWS } from "../../../proto/limits.js";

export interface Size {
  cols: number;
  rows: number;
}

/** A window of no size, as under some CI systems, gets the usual one. The emulator needs two columns. */
export function clampSize(size: Size | undefined): Size {
  return { cols: Math.max(2, Math.min(size?.cols || 80, MAX_COLS)), rows: Math.min(size?.rows || 24, MAX_ROWS) };
}

export function isSameSize(a: Size, b: Size): boolean {
  return a.cols === b.cols && a.rows === b.rows;
}
