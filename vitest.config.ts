import { defineConfig } from "vitest/config";
import { TEST_ENV } from "./tests/support/test-env.js";

export default defineConfig({
  test: {
    include: ["{lib,proto,services,clients}/**/*.test.ts", "tests/e2e/**/*.test.ts"],
    env: TEST_ENV,
    // Time-outs only stop a hung test. They are no measure of speed, so they are generous.
    testTimeout: 90_000,
    hookTimeout: 90_000,
    expect: { poll: { timeout: 30_000, interval: 25 } },
    // End-to-end tests mostly wait on other processes, so more workers than cores pay off.
    maxWorkers: 4,
  },
});
