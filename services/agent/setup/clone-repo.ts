// Clones one repository into a folder of the workspace.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { rename, rm } from "node:fs/promises";
import { join } from "node:path";
import type { Environment } from "../processes/environment.js";
import { launchCommand } from "../processes/launcher.js";
import { endProcessTree } from "../processes/process-tree.js";

/** git reports progress every second, so this much silence means a server that will never answer. */
const SILENCE_MS = 60_000;
const MAX_KEPT_OUTPUT = 4096;

/** The last part of the URL's path, as git itself would name the folder. */
export function repoName(url: string): string {
  const path = url
    .trim()
    .replace(/^\w+:\/\/[^/]*/, "")
    .replace(/[?#].*/, "")
    .replace(/(\/?\.git)?\/*$/, "");
  return (path.split(/[/:]/).at(-1) ?? "")
    .replace(/[^\p{L}\p{N}._+-]/gu, "-")
    .replace(/^\.*$/, "repo")
    .slice(0, 100);
}

/** Throws with git's reason. Neither that nor the progress holds a password from the URL. */
export async function cloneRepo(
  url: string,
  environment: Environment,
  onProgress: (text: string) => void,
): Promise<void> {
  const name = repoName(url);
  const workspace = environment.defaultFolder();
  // The clone gets its real name only when it is complete, so that a pause halfway leaves nothing that looks like one.
  const tempFolder = join(workspace, `.${name}.cloning`);
  await rm(tempFolder, { recursive: true, force: true });
  try {
    await runGit(["clone", "--progress", "--", url.trim(), tempFolder], environment, onProgress);
    let target = join(workspace, name);
    for (let copy = 2; existsSync(target); copy++) target = join(workspace, `${name}-${copy}`);
    await rename(tempFolder, target);
  } finally {
    await rm(tempFolder, { recursive: true, force: true });
  }
}

async function runGit(args: string[], environment: Environment, onProgress: (text: string) => void): Promise<void> {
  const [program, ...rest] = launchCommand(["git", ...args]);
  // Nobody is there to answer a prompt.
  const noPrompts = {
    GIT_TERMINAL_PROMPT: "0",
    GIT_SSH_COMMAND: "ssh -o BatchMode=yes -o StrictHostKeyChecking=accept-new",
  };
  const git = spawn(program, rest, {
    cwd: environment.defaultFolder(),
    env: { ...noPrompts, ...environment.variables() },
    detached: true,
    stdio: ["ignore", "ignore", "pipe"],
  });
  let output = "";
  const silenceTimer = setTimeout(() => {
    output += `\nfatal: the server was silent for ${SILENCE_MS / 1000} seconds`;
    if (git.pid) void endProcessTree(git.pid, "SIGTERM");
  }, SILENCE_MS);
  // The replacement takes the user and the password out of any URL.
  const lines = (): string[] =>
    output
      .replace(/\/\/[^/\s]*@/g, "//")
      .split(/[\r\n]+/)
      .map((line) => line.trim());
  git.stderr.setEncoding("utf8").on("data", (text: string) => {
    silenceTimer.refresh();
    output = (output + text).slice(-MAX_KEPT_OUTPUT);
    const step = lines()
      .slice(0, -1)
      .findLast((line) => line.includes("%"));
    if (step) onProgress(step.replace(/^remote: /, ""));
  });
  const [code] = await once(git, "close").finally(() => clearTimeout(silenceTimer));
  if (code === 127) throw new Error("git is not installed in the sandbox");
  if (code === 0) return;
  const cause = lines().find((line) => /^(fatal|error|ssh):|Permission denied/.test(line));
  throw new Error(cause?.replace(/^(fatal|error): /, "") ?? `git ended with code ${code}`);
}
