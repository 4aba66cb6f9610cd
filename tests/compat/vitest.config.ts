import { defineConfig } from "vitest/config";
import { TEST_ENV } from "../support/test-env.js";

export default defineConfig({
  test: {
    include: ["tests/compat/*.test.ts"],
    env: TEST_ENV,
    testTimeout: 240_000,
    hookTimeout: 90_000,
    expect: { poll: { timeout: 30_000, interval: 25 } },
    maxWorkers: 2,
  },
});
