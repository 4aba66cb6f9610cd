import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    include: ["tests/soak/*.test.ts"],
    // The run ends by itself after SOAK_SECONDS.
    testTimeout: 0,
    hookTimeout: 120_000,
    expect: { poll: { timeout: 90_000, interval: 250 } },
    disableConsoleIntercept: true,
  },
});
