// Bounds the lists in a result, and the short texts in them, which a sandbox may have chosen.
import { printable } from "#lib/base/printable.js";
import { KIB } from "#proto/limits.js";

const MAX_LIST_BYTES = 32 * KIB;
const MAX_LINE_LENGTH = 300;
const MAX_WARNINGS = 10;

/** One printable line. If it is cut, it ends with an ellipsis, and not with half of a character. */
export function shorten(text: string, maxLength = MAX_LINE_LENGTH): string {
  return printable(text, maxLength).replace(/\p{Surrogate}/gu, "");
}

/** As many items from `offset` as fit in 32 KiB of JSON, but at least one. */
export function pageOf<Item>(all: Item[], offset: number): { items: Item[]; nextOffset: number | null } {
  const items: Item[] = [];
  let bytes = 0;
  for (const item of all.slice(offset)) {
    bytes += Buffer.byteLength(JSON.stringify(item)) + 1;
    if (bytes >= MAX_LIST_BYTES && items.length > 0) return { items, nextOffset: offset + items.length };
    items.push(item);
  }
  return { items, nextOffset: null };
}

/** Keeps the first ten warnings of a call to the SDK, and says so if there were more. */
export function collectWarnings(): { warnings: string[]; onWarning(text: string): void } {
  const warnings: string[] = [];
  const onWarning = (text: string): void => {
    if (warnings.length < MAX_WARNINGS) warnings.push(shorten(text, 1000));
    else warnings[MAX_WARNINGS] = "Further warnings are left out.";
  };
  return { warnings, onWarning };
}
