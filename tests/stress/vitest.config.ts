import { defineConfig } from "vitest/config";
import everyday from "../../vitest.config.js";

export default defineConfig({
  test: { ...everyday.test, include: ["tests/stress/*.test.ts"] },
});
