// Work on files is synchronous, which is several times faster. This lets pings and other calls through meanwhile.
import { setImmediate } from "node:timers/promises";

const MAX_BUSY_MS = 50;
let yieldedAt = 0;

/** Call it for each file. */
export async function pace(): Promise<void> {
  if (performance.now() - yieldedAt < MAX_BUSY_MS) return;
  await setImmediate();
  yieldedAt = performance.now();
}
