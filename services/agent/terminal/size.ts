// Window sizes.
import { MAX_COLS, MAX_ROWS } from "#proto/limits.js";

/** The kernel keeps each part of a size in 16 bits. */
const MAX_PIXELS = 65_535;

export interface Size {
  cols: number;
  rows: number;
}

export interface WindowSize extends Size {
  /** The text area. Both are zero if it is unknown. */
  pixelWidth: number;
  pixelHeight: number;
}

/**
 * Keeps a size within the limits. A window without a size, as under some CI systems, gets 80 by 24. The emulator needs
 * at least two columns.
 */
export function clampSize(size: Partial<WindowSize> | undefined): WindowSize {
  const { cols: askedCols, rows: askedRows, pixelWidth, pixelHeight } = size ?? {};
  const cols = Math.max(2, Math.min(askedCols || 80, MAX_COLS));
  const rows = Math.min(askedRows || 24, MAX_ROWS);
  if (!askedCols || !askedRows || !pixelWidth || !pixelHeight) return { cols, rows, pixelWidth: 0, pixelHeight: 0 };
  // Programs divide these to get the size of a cell, which clamping must not change.
  return {
    cols,
    rows,
    pixelWidth: Math.min(Math.round((pixelWidth * cols) / askedCols), MAX_PIXELS),
    pixelHeight: Math.min(Math.round((pixelHeight * rows) / askedRows), MAX_PIXELS),
  };
}

/** Compares columns and rows only. */
export function isSameSize(a: Size, b: Size): boolean {
  return a.cols === b.cols && a.rows === b.rows;
}

export function isSameWindow(a: WindowSize, b: WindowSize): boolean {
  return isSameSize(a, b) && a.pixelWidth === b.pixelWidth && a.pixelHeight === b.pixelHeight;
}

export function hasPixels({ pixelWidth, pixelHeight }: WindowSize): boolean {
  return pixelWidth > 0 && pixelHeight > 0;
}
