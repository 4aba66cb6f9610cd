// Waits on a condition. The benchmark runs outside vitest, where `vi.waitFor` throws.
import { setTimeout as sleep } from "node:timers/promises";

/** Resolves to the first truthy result. The timeout also ends an attempt that hangs. */
export async function until<T>(condition: () => Promise<T>, { timeout = 600_000, interval = 200 } = {}) {
  let cause: unknown;
  let timer: NodeJS.Timeout;
  const expiry = new Promise<never>((_, reject) => {
    timer = setTimeout(() => reject(new Error(`Gave up waiting for ${condition}`, { cause })), timeout);
  });
  const attempt = () =>
    condition().catch((error) => {
      cause = error;
    });
  try {
    for (;;) {
      const result = await Promise.race([attempt(), expiry]);
      if (result) return result;
      await Promise.race([sleep(interval), expiry]);
    }
  } finally {
    clearTimeout(timer);
  }
}
