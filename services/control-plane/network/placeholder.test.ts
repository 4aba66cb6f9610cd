import { expect, test } from "vitest";
import { makePlaceholder } from "./placeholder.js";

test.each([
  ["sk-ant-api03-Zx9-secret", "sk-ant-api03-"],
  ["sk-ant-oat01-Zx9", "sk-ant-oat01-"],
  ["sk-proj-Zx9", "sk-proj-"],
  ["sk-Zx9-secret", "sk-"],
  ["github_pat_11Zx9_secret", "github_pat_"],
  ["ghp_Zx9", "ghp_"],
  ["AIzaSyZx9", "AIza"],
  ["correct-horse-battery", ""],
])("of %s, a placeholder keeps only %j", (value, prefix) => {
  expect(makePlaceholder(value)).toMatch(new RegExp(`^${prefix}netclode[0-9a-f]{40}$`));
  expect(makePlaceholder(value)).not.toBe(makePlaceholder(value));
});
