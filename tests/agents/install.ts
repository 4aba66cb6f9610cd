// Installs the coding agents from npm, once for each version, into a cache that Git ignores.
import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, mkdtempSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { CODING_AGENTS, type CodingAgent } from "./coding-agents.js";

const CACHE = fileURLToPath(new URL("../../node_modules/.cache/coding-agents", import.meta.url));

/** It exists only if the install has finished. */
export function installFolderOf({ program, version }: CodingAgent) {
  return join(CACHE, `${program}-${version}`);
}

/** vitest calls this before the tests. */
export function setup() {
  mkdirSync(CACHE, { recursive: true });
  for (const agent of CODING_AGENTS) {
    if (!existsSync(installFolderOf(agent))) install(agent);
  }
}

function install(agent: CodingAgent) {
  const spec = `${agent.npmPackage}@${agent.version}`;
  console.log(`Installing ${spec} into ${installFolderOf(agent)}`);
  const partial = mkdtempSync(join(CACHE, "partial-"));
  try {
    // A package's scripts would run with the developer's environment, and some download from other places than npm.
    const flags = ["--ignore-scripts", "--no-audit", "--no-fund"];
    execFileSync("npm", ["install", "--prefix", partial, ...flags, spec], { stdio: "inherit" });
    if (agent.installScript) {
      const cwd = join(partial, "node_modules", agent.npmPackage);
      execFileSync(process.execPath, [agent.installScript], { cwd, env: {}, stdio: "inherit" });
    }
    renameSync(partial, installFolderOf(agent));
  } finally {
    rmSync(partial, { recursive: true, force: true });
  }
}
