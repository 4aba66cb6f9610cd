import { execFileSync } from "node:child_process";
import { chmodSync, mkdtempSync, rmSync, statSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { spawn } from "node-pty";
import { expect, onTestFinished, test } from "vitest";
import { loadNativePty, useExecutableSpawnHelper } from "./spawn-helper.js";

test("node-pty is given a helper that runs, and the installed one is left as it is", async () => {
  const folder = mkdtempSync(join(tmpdir(), "ncl-helper-"));
  const native = loadNativePty();
  const { fork } = native;
  onTestFinished(() => {
    native.fork = fork;
    rmSync(folder, { recursive: true });
  });
  const installed = join(folder, "installed");
  const install = (word: string, mode: number): void => {
    rmSync(installed, { force: true });
    writeFileSync(installed, `#!/bin/sh\necho ${word}\n`);
    chmodSync(installed, mode);
  };
  // Linux has no helper and ignores its path. So the lowest layer runs it, as the addon does on macOS, and the
  // topmost puts the test's helper wherever node-pty has put its own.
  let ran = { path: "", output: "" };
  native.fork = (...args) => {
    const path = String(args.at(-2));
    ran = { path, output: execFileSync(path, { encoding: "utf8" }).trim() };
    return fork(...args);
  };
  useExecutableSpawnHelper(join(folder, "bin"));
  const mended = native.fork;
  native.fork = (...args) => mended(...args.map((arg) => (String(arg).endsWith("/spawn-helper") ? installed : arg)));
  const openTerminal = async () => {
    await new Promise((resolve) => spawn("true", [], {}).onExit(resolve));
    return ran;
  };

  const copy = join(folder, "bin/spawn-helper");
  install("first", 0o444);
  expect(await openTerminal()).toEqual({ path: copy, output: "first" });
  expect(statSync(installed).mode & 0o777).toBe(0o444);
  rmSync(join(folder, "bin"), { recursive: true });
  expect(await openTerminal()).toEqual({ path: copy, output: "first" });
  install("upgraded", 0o644);
  expect(await openTerminal()).toEqual({ path: copy, output: "upgraded" });
  install("compiled", 0o755);
  expect(await openTerminal()).toEqual({ path: installed, output: "compiled" });
});
