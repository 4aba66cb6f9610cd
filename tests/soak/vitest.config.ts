import { defineConfig } from "vitest/config";
import { TEST_ENV } from "../support/test-env.js";

export default defineConfig({
  test: {
    include: ["tests/soak/*.test.ts"],
    env: TEST_ENV,
    // The run ends by itself after SOAK_SECONDS.
    testTimeout: 0,
    hookTimeout: 120_000,
    expect: { poll: { timeout: 90_000, interval: 250 } },
    disableConsoleIntercept: true,
  },
});
