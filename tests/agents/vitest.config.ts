import { defineConfig } from "vitest/config";
import everyday from "../../vitest.config.js";

export default defineConfig({
  test: {
    ...everyday.test,
    include: ["tests/agents/*.test.ts"],
    // The installs run here, where the developer's certificates for the registry are still in the environment.
    globalSetup: "tests/agents/install.ts",
    // A coding agent computes for seconds at its start, and most tests then take it through several turns.
    testTimeout: 240_000,
    expect: { poll: { timeout: 30_000, interval: 100 } },
  },
});
