// Has V8 give back the memory that its heap grew to while terminals were busy. In an idle program it may never do so.
import { KeyedMutex } from "#lib/base/keyed-mutex.js";
import type { SharedHeap } from "./shrinker.js";

/** The collection holds up every terminal for up to 100 ms, so it waits until none has printed anything for this long. */
const QUIET_MS = 3_000;

export class HeapTrimmer implements SharedHeap {
  private readonly mutex = new KeyedMutex();
  private timer: NodeJS.Timeout | undefined;

  constructor(private readonly lastOutputAt: () => number) {}

  oneAtATime(work: () => Promise<void>): Promise<void> {
    return this.mutex.run("", work);
  }

  /** Collects now if it is quiet. Otherwise it returns at once, and collects at the next quiet moment. */
  async trim(): Promise<void> {
    clearTimeout(this.timer);
    if (Date.now() - this.lastOutputAt() < QUIET_MS) this.timer = setTimeout(() => void this.trim(), QUIET_MS).unref();
    else if (process.features.inspector) await collectAllGarbage();
  }
}

/**
 * Unlike `gc()`, this also compacts the heap, and unmaps what is then free.
 * The session is within the process, and opens no port.
 */
async function collectAllGarbage(): Promise<void> {
  const { Session } = await import("node:inspector/promises");
  const session = new Session();
  session.connect();
  await session.post("HeapProfiler.collectGarbage");
  // V8 is still delivering the answer, and needs the session until it has.
  setImmediate(() => session.disconnect());
}
