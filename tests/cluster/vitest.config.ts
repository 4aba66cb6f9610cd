import { basename } from "node:path";
import { defineConfig } from "vitest/config";
import { BaseSequencer, type TestSpecification } from "vitest/node";
import { EXTRA_TAG } from "../support/extra-tag.js";
import { TEST_ENV } from "../support/test-env.js";

/**
 * Each change of settings costs a rollout. So the files that use the default settings go first, and these follow in
 * this order. The one with a short idle limit is last, since by then nothing else keeps the machine busy.
 */
const LAST_FILES = [
  "network",
  "notifications",
  "teams",
  "replicas",
  "lifecycle",
  "races",
  "snapshot-faults",
  "idle-pause",
];

class FewRollouts extends BaseSequencer {
  async sort(files: TestSpecification[]) {
    const rank = ({ moduleId }: TestSpecification) => LAST_FILES.indexOf(basename(moduleId, ".test.ts"));
    return files.toSorted((a, b) => rank(a) - rank(b) || a.moduleId.localeCompare(b.moduleId));
  }
}

export default defineConfig({
  test: {
    include: ["tests/cluster/**/*.test.ts"],
    tags: [EXTRA_TAG],
    env: TEST_ENV,
    testTimeout: 240_000,
    hookTimeout: 240_000,
    expect: { poll: { timeout: 90_000, interval: 200 } },
    // The files outside backend/ share one installation, and some change its settings.
    fileParallelism: false,
    // Loading the SDK and the backend again for each file would take seconds.
    isolate: false,
    sequence: { sequencer: FewRollouts },
    reporters: ["verbose"],
  },
});
