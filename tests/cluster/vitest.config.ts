import { defineConfig } from "vitest/config";
import { TEST_ENV } from "../support/test-env.js";

export default defineConfig({
  test: {
    include: ["tests/cluster/**/*.test.ts"],
    env: TEST_ENV,
    testTimeout: 240_000,
    hookTimeout: 240_000,
    expect: { poll: { timeout: 90_000, interval: 200 } },
    // The files outside backend/ share one installation, and some change its settings.
    fileParallelism: false,
    reporters: ["verbose"],
  },
});
