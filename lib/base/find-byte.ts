// Finds a byte in a keystroke or in a flood. `indexOf` is far quicker than JavaScript for each byte, but slow to call.

/** How far JavaScript looks. */
const NEAR_BYTES = 128;

export function indexOfByte(bytes: Uint8Array, byte: number, from = 0): number {
  const limit = Math.min(bytes.length, from + NEAR_BYTES);
  for (let at = from; at < limit; at++) {
    if (bytes[at] === byte) return at;
  }
  return limit < bytes.length ? bytes.indexOf(byte, limit) : -1;
}

export function hasByte(bytes: Uint8Array, byte: number): boolean {
  return indexOfByte(bytes, byte) >= 0;
}
