// Clones one repository into a folder of the workspace, and makes it a project.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { mkdir } from "node:fs/promises";
import { dirname, join } from "node:path";
import { emptyTree, makeCommit } from "#lib/git/objects.js";
import {
  type HttpCredentials,
  repoName,
  splitBranch,
  splitCredentials,
  withoutCredentials,
} from "#lib/git/repo-url.js";
import { replaceFile } from "#lib/host/atomic-file.js";
import { randomId } from "#lib/host/random-id.js";
import type { Environment } from "../processes/environment.js";
import { launchCommand } from "../processes/launcher.js";
import { endProcessTree } from "../processes/process-tree.js";
import { makeBaseStore } from "../projects/base-store.js";
import type { Projects } from "../projects/projects.js";

/** git reports progress every second, so this much silence means a server that will never answer. */
const SILENCE_MS = 60_000;
const MAX_KEPT_OUTPUT = 4096;

/** Throws with git's reason. Neither that nor the progress holds a password from the URL. */
export async function cloneRepo(
  repo: string,
  environment: Environment,
  projects: Projects,
  onProgress: (text: string) => void,
): Promise<void> {
  // A folder's own name may hold a #.
  const { url, branch } = existsSync(repo) ? { url: repo, branch: "" } : splitBranch(repo);
  const credentials = splitCredentials(url);
  const options = branch ? [`--branch=${branch}`] : [];
  if (credentials) options.push(...(await storeCredentials(credentials, environment)));

  // The clone is moved into the workspace only when it is complete, so that a pause halfway leaves nothing there.
  await projects.withScratchFolder(async (scratchFolder) => {
    const folder = join(scratchFolder, "project");
    await runGit(["clone", "--progress", ...options, "--", credentials?.url ?? url, folder], environment, onProgress);
    const git = projects.git(folder);
    const start = await git.resolve("HEAD");
    const base = start || (await makeCommit(git, await emptyTree(git), [], "An empty repository"));
    const storesFolder = join(scratchFolder, "stores");
    await makeBaseStore(git, join(folder, ".git"), join(storesFolder, "0"), base);
    const repositories = [{ path: "", start, base }];
    await projects.add({
      folder,
      storesFolder,
      originalName: repoName(url),
      url: withoutCredentials(url),
      repositories,
    });
  });
}

/**
 * Puts the password in a file of its own, outside the workspace. Returns the options of `git clone` that have git use
 * it for that host, in the clone and from then on.
 */
async function storeCredentials(credentials: HttpCredentials, { home }: Environment): Promise<string[]> {
  const file = `.netclode/git-credentials/${randomId()}`;
  await mkdir(dirname(join(home, file)), { recursive: true, mode: 0o700 });
  await replaceFile(join(home, file), credentials.storeLine);
  // The empty value sets aside the user's own helpers, which may hold another account for the same host.
  const helper = `credential.${credentials.origin}.helper`;
  return [`--config=${helper}=`, `--config=${helper}=store --file ~/${file}`];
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
