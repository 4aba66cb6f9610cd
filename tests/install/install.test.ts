// Installs netclode as a stranger would, into empty folders outside the checkout. The Git URL gets what is committed.
import { execFile } from "node:child_process";
import { cpSync, existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { promisify } from "node:util";
import { afterAll, beforeAll, expect, test } from "vitest";
import manifest from "../../package.json" with { type: "json" };
import { ownLocalHost } from "../support/local-host.js";
import { PROMPT, PtyProgram } from "../support/pty-program.js";

const scratch = mkdtempSync(join(tmpdir(), "ncl-install-"));
// What `npm run` adds to the environment is left out, so that nothing is found in the checkout by accident.
const env = {
  ...Object.fromEntries(
    Object.entries(process.env).filter(([name]) => !/^(npm_(?!config_nodedir)|INIT_CWD|NETCLODE_)/.test(name)),
  ),
  PATH: process.env.PATH.split(":")
    .filter((folder) => !folder.includes("node_modules"))
    .join(":"),
};
const run = async ([program, ...args]: string[], options = {}) =>
  (await promisify(execFile)(program, args, { env, cwd: scratch, ...options })).stdout.trim();

let tarball: string;
beforeAll(async () => {
  // Packing builds dist/ anew, and other tests may be running the checkout's.
  const copy = join(scratch, "checkout");
  const filter = (path: string) => ![".git", ".releases", "dist"].includes(path);
  cpSync(".", copy, { recursive: true, verbatimSymlinks: true, filter });
  const name = await run(["npm", "pack", "--silent", "--pack-destination", scratch], { cwd: copy });
  tarball = join(scratch, name);
});
afterAll(() => rmSync(scratch, { recursive: true }));

/** Returns the command, and a folder from which the package can be imported. */
async function install(source: string, { isGlobal = true, variables = {} } = {}) {
  const prefix = mkdtempSync(join(scratch, "prefix-"));
  await run(["npm", "install", ...(isGlobal ? ["--global"] : []), "--prefix", prefix, source], {
    env: { ...env, ...variables },
  });
  return {
    netclode: join(prefix, isGlobal ? "bin" : "node_modules/.bin", "netclode"),
    project: isGlobal ? join(prefix, "lib") : prefix,
  };
}

test("npm start in a fresh clone opens a shell, even where Node's headers cannot be downloaded", async () => {
  const clone = join(scratch, "clone");
  await run(["git", "clone", "--quiet", process.cwd(), clone]);
  const settings = await run(["npm", "config", "get", "userconfig"]);
  const ownSettings = join(scratch, "npmrc");
  writeFileSync(ownSettings, existsSync(settings) ? readFileSync(settings, "utf8").replace(/^nodedir.*/gm, "") : "");
  const { npm_config_nodedir: _, ...withoutHeaders } = env;
  const shell = new PtyProgram(["npm", "start", "--prefix", clone], {
    env: {
      ...withoutHeaders,
      NETCLODE_HOME: ownLocalHost().home,
      npm_config_userconfig: ownSettings,
      npm_config_devdir: join(scratch, "no-headers"),
      NODEJS_ORG_MIRROR: pathToFileURL(join(scratch, "no-mirror")).href,
    },
  });
  await expect.poll(() => shell.hasExited || shell.raw.includes("workspace"), { timeout: 600_000 }).toBe(true);
  await shell.waitFor(PROMPT);
  expect(await shell.run("pwd")).toBe("/agent/workspace");
  shell.type("\x04");
  expect(await shell.exited).toBe(0);
});

test.each([
  ["the tarball, globally", () => install(tarball)],
  ["a Git URL, globally", () => install(`git+file://${process.cwd()}`)],
  ["a Git URL, into a project", () => install(`git+file://${process.cwd()}`, { isGlobal: false })],
])("installed from %s, the shell, the web client and the SDK work", async (_source, installed) => {
  const { netclode, project } = await installed();
  const options = { env: { ...env, NETCLODE_HOME: ownLocalHost().home }, cwd: project };
  expect(await run([netclode, "--version"], options)).toBe(manifest.version);
  const licences = readFileSync(join(project, "node_modules/netclode/dist/THIRD-PARTY-LICENCES.txt"), "utf8");
  expect(licences).toMatch(/^commander .+?Permission is hereby granted/ms);

  const shell = new PtyProgram([netclode, "shell", "--name", "installed"], options);
  await shell.waitFor(PROMPT);
  expect(await shell.run("echo $HOME")).toBe("/agent");
  await shell.detach();

  const link = await run([netclode, "web", "--no-open"], options);
  const [, script] = /<script[^>]* src="([^"]+)"/.exec(await (await fetch(link)).text());
  expect((await fetch(new URL(script, link))).headers.get("content-type")).toContain("javascript");

  const program = `import { connect } from "netclode";
    const client = connect();
    console.log((await client.exec("installed", ["pwd"])).stdout);
    client.close();`;
  writeFileSync(join(project, "program.mjs"), program);
  expect(await run([process.execPath, "program.mjs"], options)).toBe("/agent/workspace");
});

test("without a compiler it installs and reaches a control plane, and says why it cannot run sessions itself", async () => {
  const { netclode, project } = await install(tarball, { variables: { CC: "false", CXX: "false" } });
  expect(existsSync(join(project, "node_modules/netclode/node_modules/node-pty/build/Release/pty.node"))).toBe(false);
  const [elsewhere, laptop] = [ownLocalHost(), ownLocalHost()];
  await elsewhere.server.start();
  const local = { ...env, NETCLODE_HOME: laptop.home };
  const shell = new PtyProgram([netclode, "shell"], {
    env: { ...local, NETCLODE_URL: elsewhere.url, NETCLODE_TOKEN: elsewhere.adminToken },
  });
  expect(await shell.run("echo remote")).toBe("remote");
  await expect(run([netclode, "sessions", "create"], { env: local })).rejects.toThrow("Local sessions need node-pty");
});

test("where env has no -S, as on Alpine, the installed command still starts", async () => {
  const plainEnv = join(scratch, "env");
  writeFileSync(plainEnv, '#!/bin/sh\ncase $1 in -*) exit 1 ;; esac\nexec "$@"\n', { mode: 0o755 });
  const withPlainEnv = ["bwrap", "--dev-bind", "/", "/", "--ro-bind", plainEnv, "/usr/bin/env"];
  const prefix = mkdtempSync(join(scratch, "prefix-"));
  await run([...withPlainEnv, "npm", "install", "--global", "--omit=optional", "--prefix", prefix, tarball]);
  expect(await run([...withPlainEnv, join(prefix, "bin/netclode"), "--version"])).toBe(manifest.version);
});
