import { copyFileSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { packagePath } from "#lib/host/package-path.js";
import { scratchFolder } from "#tests/suites/cp.js";
import { ProjectsFile } from "./projects-file.js";

const FIXTURE = packagePath("tests/fixtures/projects-1.json");

test("a file of format 1 opens whole, and is written back whole", async () => {
  const { path } = scratchFolder();
  copyFileSync(FIXTURE, join(path, "projects.json"));
  await new ProjectsFile(path).update((projects) => projects);
  expect(new ProjectsFile(path).read()).toEqual(JSON.parse(readFileSync(FIXTURE, "utf8")).projects);
});

test.each([
  ['{"version": 2}', /Upgrade netclode/],
  ['{"version": 1, "projects": [{"id": "../x"}]}', /projects\.json/],
])("%s is refused, and left as it is", async (text, message) => {
  const { path } = scratchFolder();
  writeFileSync(join(path, "projects.json"), text);
  await expect(new ProjectsFile(path).update(() => [])).rejects.toThrow(message);
  expect(readFileSync(join(path, "projects.json"), "utf8")).toBe(text);
});
