import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    include: ["tests/compat/*.test.ts"],
    testTimeout: 240_000,
    hookTimeout: 90_000,
    expect: { poll: { timeout: 30_000, interval: 25 } },
    maxWorkers: 2,
  },
});
