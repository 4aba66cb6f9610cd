// Waits on a condition. The benchmark runs outside vitest, where `vi.waitFor` throws.
import { setTimeout as sleep } from "node:timers/promises";

export async function until(condition: () => Promise<unknown>, { timeout = 600_000, interval = 200 } = {}) {
  let cause: unknown;
  const isMet = () =>
    condition().catch((error) => {
      cause = error;
    });
  for (const deadline = Date.now() + timeout; !(await isMet()); await sleep(interval)) {
    if (Date.now() > deadline) throw new Error(`Gave up waiting for ${condition}`, { cause });
  }
}
