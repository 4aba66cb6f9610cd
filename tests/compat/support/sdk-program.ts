// Compiles and runs fixtures/sdk-program.mts on the SDK of any build.
import { execFile } from "node:child_process";
import { copyFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect } from "vitest";
import { packagePath } from "#lib/host/package-path.js";
import type { User } from "../../support/user.js";
import { type Build, installed } from "./builds.js";

export async function runSdkProgram(sdk: Build, { env }: User) {
  const { project: cwd } = installed(sdk);
  const node = (...args: string[]) =>
    promisify(execFile)(process.execPath, args, { cwd, env }).catch((error) =>
      expect.fail(error.message + error.stdout),
    );
  copyFileSync(packagePath("tests/compat/fixtures/sdk-program.mts"), join(cwd, "program.mts"));
  const tsc = packagePath("node_modules/typescript/bin/tsc");
  await node(tsc, "--strict", "--module", "nodenext", "--target", "es2022", "program.mts");
  expect(JSON.parse((await node("program.mjs")).stdout)).toMatchObject({
    created: ["program", "ready", true],
    listed: true,
    exec: [4, false, "Hello, world\n", "input"],
    folder: [["greet.sh", "file"]],
    part: "echo",
    terminals: [["main", 70, 20]],
    shell: [{ kind: "exited", code: 3 }, true],
    peek: "session-paused",
    resumedByBrowsing: 2,
    answer: "42\n",
    copied: { files: 1 },
    missing: "not-found",
    other: ["program", "session-not-found"],
    deleted: "session-not-found",
  });
}
