import { defineConfig } from "vitest/config";
import cluster from "../../cluster/vitest.config.js";

export default defineConfig({
  test: { ...cluster.test, include: ["tests/compat/cluster/*.test.ts"], testTimeout: 600_000 },
});
