import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { createLogger } from "#lib/host/logger.js";
import { Environment } from "../processes/environment.js";
import { setUpUserPackages } from "./user-packages.js";

/** A home, and beside it a machine whose Node is installed in `machine/`. */
function setUp(script: string) {
  const root = mkdtempSync(join(tmpdir(), "ncl-npm-"));
  onTestFinished(() => rmSync(root, { recursive: true }));
  const home = join(root, "home");
  const sh = (commands: string, variables = {}) =>
    execFileSync("sh", ["-ec", commands], { cwd: root, env: { PATH: process.env.PATH, HOME: home, ...variables } })
      .toString()
      .trim();
  sh(`mkdir -p home/.netclode machine/bin machine/etc; touch machine/bin/node; ${script}`);
  const start = () => setUpUserPackages(new Environment(home), createLogger("silent"), join(root, "machine/bin"));
  return { home, sh, start };
}

test("npm installs into the home with the machine's settings, under the user's own, across starts", async () => {
  const { home, sh, start } = setUp(String.raw`
    printf 'registry=http://mirror.test/\r\nprefix=/usr\r\nproxy=http://machine.test/' >machine/etc/npmrc
    echo proxy=http://own.test/ >~/.npmrc`);
  sh("npm config set -g init-license MIT", await start());
  expect(sh("npm config get prefix registry proxy init-license", await start()).split("\n")).toEqual([
    `prefix=${home}/.local`,
    "registry=http://mirror.test/",
    "proxy=http://own.test/",
    "init-license=MIT",
  ]);
  sh("echo registry=http://moved.test/ >machine/etc/npmrc");
  expect(sh("npm config get registry", await start())).toBe("http://moved.test/");
});

test("the machine's settings are found where a distribution has moved them", async () => {
  const { sh, start } =
    setUp(`mkdir -p npm/bin; touch npm/bin/npm-cli.js; ln -s ../../npm/bin/npm-cli.js machine/bin/npm
    echo "globalconfig=$PWD/moved" >npm/npmrc; echo registry=http://debian.test/ >moved`);
  expect(sh('cat "$NPM_CONFIG_GLOBALCONFIG"', await start())).toContain("registry=http://debian.test/");
});

test("a home that has global packages in a Node of its own goes on installing there", async () => {
  const { start } = setUp("mkdir -p ~/.nvm/versions/node/v22.0.0/lib/node_modules/typescript");
  expect(Object.keys(await start())).toEqual(["PYTHONUSERBASE", "PIP_BREAK_SYSTEM_PACKAGES"]);
});
