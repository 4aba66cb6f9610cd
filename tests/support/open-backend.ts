// Opens a backend for the contract suites.
import { onTestFinished } from "vitest";
import type { Backend } from "#services/control-plane/backends/backend.js";

/** Returns a backend on the same storage each time, as a restarted control plane or another replica would find it. */
export type OpenBackend = () => Promise<Backend>;

/** The backend closes when the test ends, if it has not been closed before. */
export async function openForTest(open: OpenBackend) {
  const backend = await open();
  onTestFinished(() => backend.close());
  return backend;
}
