// Tunes V8 for a program that passes many buffers through a small heap.

/**
 * Changing a flag makes Node recompile each module of its own that it loads afterwards, so it is done after start-up.
 */
const DELAY_MS = 300;

/**
 * V8 counts buffers against a limit that it derives from the heap's size, which means a full collection for
 * every 8 MB relayed. A higher limit costs some tens of MiB during a flood.
 */
export function tuneHeapForStreams(): void {
  setTimeout(async () => (await import("node:v8")).setFlagsFromString("--heap-growing-percent=300"), DELAY_MS).unref();
}

/**
 * A dead buffer is freed by the next collection of the young generation, which comes when that is full. At its full
 * size, some tens of MiB of buffers pile up first, and malloc keeps that memory for good.
 */
export function keepYoungGenerationSmall(): void {
  setTimeout(
    async () => (await import("node:v8")).setFlagsFromString("--semi-space-growth-factor=1"),
    DELAY_MS,
  ).unref();
}
