// Puts a coding agent and a fresh home for it into a local session's workspace, for the tests and the benchmark.
import { cpSync, mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import type { CodingAgent } from "./coding-agents.js";
import { installFolderOf } from "./install.js";

/** The workspace, as an isolated sandbox sees it. */
const WORKSPACE = "/agent/workspace";
const PROXY_VARIABLES = ["HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"];

interface HomeOptions {
  /** The workspace, as the host sees it. */
  workspace: string;
  /** The home's name in the workspace. The coding agent works in its folder `project`. */
  name: string;
  /** The mock API, which is also the proxy. */
  apiUrl: string;
  /** The sandbox's PATH. */
  path: string;
}

/** `workspace` is the host's path. It has room for one coding agent. */
export function copyInstall(agent: CodingAgent, workspace: string) {
  cpSync(installFolderOf(agent), join(workspace, "installed"), { recursive: true, verbatimSymlinks: true });
}

/** Writes the home, and returns the command that runs the coding agent there with none of the shell's variables. */
export function prepareHome(agent: CodingAgent, { workspace, name, apiUrl, path }: HomeOptions) {
  const folder = join(WORKSPACE, name, "project");
  const { env, files } = agent.settings(apiUrl, folder);
  mkdirSync(join(workspace, name, "project"), { recursive: true });
  for (const [file, text] of Object.entries(files)) {
    const onHost = join(workspace, name, file);
    mkdirSync(dirname(onHost), { recursive: true });
    writeFileSync(onHost, text);
  }
  const variables = {
    HOME: dirname(folder),
    PATH: `${WORKSPACE}/installed/node_modules/${agent.programFolder ?? ".bin"}:${path}`,
    // A session's shell has these too. They are all that the coding agent learns of its terminal.
    TERM: "xterm-256color",
    COLORTERM: "truecolor",
    LANG: "C.UTF-8",
    ...proxyVariables(apiUrl),
    ...env,
  };
  const assignments = Object.entries(variables).map(([name, value]) => `${name}=${value}`);
  return ["env", "-i", "-C", folder, ...assignments, agent.program, ...agent.args];
}

/** Sends all but loopback to the proxy. Programs differ in which letter case they read. */
function proxyVariables(proxyUrl: string) {
  const variables = [...PROXY_VARIABLES.map((name) => [name, proxyUrl]), ["NO_PROXY", "127.0.0.1,localhost"]];
  const inLowerCase = variables.map(([name, value]) => [name.toLowerCase(), value]);
  return { ...Object.fromEntries([...variables, ...inLowerCase]), NODE_USE_ENV_PROXY: "1" };
}
