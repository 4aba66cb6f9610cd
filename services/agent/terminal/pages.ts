// Buffers whose memory can be given back to the system at once.
//
// An ordinary buffer is freed only by a garbage collection, which an idle program may never have, and even then malloc
// keeps it if anything above it is in use. V8 maps a resizable one straight from the system, and discards the pages
// that it loses when it shrinks.
/// <reference lib="es2024.arraybuffer" />

/** The system commits memory to it only as it is written to. */
export function allocatePages(bytes: number): Buffer<ArrayBuffer> {
  return Buffer.from(new ArrayBuffer(bytes, { maxByteLength: bytes }), 0, bytes);
}

/** `pages` is from `allocatePages`. It is empty afterwards, and so is every view of it. */
export function releasePages(pages: Buffer<ArrayBuffer>): void {
  pages.buffer.resize(0);
}
