import { defineConfig } from "vitest/config";
import { EXTRA_TAG } from "../support/extra-tag.js";
import { TEST_ENV } from "../support/test-env.js";

export default defineConfig({
  test: {
    include: ["tests/web/*.test.ts"],
    tags: [EXTRA_TAG],
    env: TEST_ENV,
    testTimeout: 90_000,
    hookTimeout: 90_000,
    expect: { poll: { timeout: 30_000, interval: 150 } },
    // Each file has a browser and a control plane of its own.
    maxWorkers: 2,
    // Loading Playwright and the SDK again for each file would take seconds. The files share no state.
    isolate: false,
  },
});
