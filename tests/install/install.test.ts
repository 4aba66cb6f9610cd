// Installs netclode as a stranger would, into empty folders outside the checkout. That stranger has no compiler, no
// Python and no headers of Node's.
import { execFile, execFileSync } from "node:child_process";
import {
  cpSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { promisify } from "node:util";
import { beforeAll, expect, test } from "vitest";
import manifest from "../../package.json" with { type: "json" };
import { EXTRA } from "../support/extra-tag.js";
import { ownLocalHost } from "../support/local-host.js";
import { PROMPT, PtyProgram } from "../support/pty-program.js";

const BUILD_TOOL = /gcc|g\+\+|c\+\+|clang|^cc$|make$|^python|^ld\b/;

const scratch = mkdtempSync(join(tmpdir(), "ncl-install-"));
const repository = join(scratch, "repository");
const gitUrl = `git+file://${repository}`;
const env = {
  // What `npm run` adds is left out, so that nothing is found in the checkout by accident.
  ...Object.fromEntries(
    Object.entries(process.env).filter(([name]) => !/^(npm_|INIT_CWD|NETCLODE_|NODE_PATH)/i.test(name)),
  ),
  PATH: join(scratch, "bin"),
  npm_config_userconfig: join(scratch, "npmrc"),
  npm_config_prefer_offline: "true",
  // This is where node-gyp keeps the headers that it has downloaded.
  XDG_CACHE_HOME: join(scratch, "cache"),
  NODEJS_ORG_MIRROR: pathToFileURL(join(scratch, "no-mirror")).href,
};
const run = async ([program, ...args]: string[], options = {}) =>
  (await promisify(execFile)(program, args, { env, cwd: scratch, ...options })).stdout.trim();
const inCheckout = (command: string) => execFileSync("sh", ["-c", command], { encoding: "utf8" }).trim();

let tarball: string;
beforeAll(async () => {
  mkdirSync(env.PATH);
  for (const folder of process.env.PATH.split(":").filter(
    (path) => existsSync(path) && !path.includes("node_modules"),
  )) {
    const programs = readdirSync(folder).filter((name) => !BUILD_TOOL.test(name) && existsSync(join(folder, name)));
    for (const name of programs) {
      if (!existsSync(join(env.PATH, name))) symlinkSync(join(folder, name), join(env.PATH, name));
    }
  }
  const settings = inCheckout("npm config get userconfig");
  const ownSettings = existsSync(settings) ? readFileSync(settings, "utf8").replace(/^nodedir.*/gm, "") : "";
  writeFileSync(env.npm_config_userconfig, ownSettings);

  // The repository gets the checkout's files as they are now, committed or not.
  const files = inCheckout("git ls-files -z --cached --others --exclude-standard").split("\0");
  for (const file of files.filter(existsSync)) cpSync(file, join(repository, file));
  const git = (...args: string[]) =>
    run(["git", "-c", "user.name=Ada", "-c", "user.email=ada@example.com", ...args], { cwd: repository });
  await git("init");
  await git("add", ".");
  await git("commit", "--quiet", "--no-gpg-sign", "--message", "Everything");

  // Packing builds dist/ anew, so it is done there: other tests may be running the checkout's.
  symlinkSync(join(process.cwd(), "node_modules"), join(repository, "node_modules"));
  tarball = join(scratch, await run(["npm", "pack", "--silent", "--pack-destination", scratch], { cwd: repository }));
  return () => rmSync(scratch, { recursive: true });
});

/** Returns the command, and a folder from which the package can be imported. */
async function install(source: string, flags: string[], variables = {}) {
  const prefix = mkdtempSync(join(scratch, "prefix-"));
  await run(["npm", "install", ...flags, "--prefix", prefix, source], { env: { ...env, ...variables } });
  const isGlobal = flags.includes("--global");
  return {
    netclode: join(prefix, isGlobal ? "bin" : "node_modules/.bin", "netclode"),
    project: isGlobal ? join(prefix, "lib") : prefix,
  };
}

test("npm start in a fresh clone opens a shell", async () => {
  const clone = join(scratch, "clone");
  await run(["git", "clone", "--quiet", repository, clone]);
  const shell = new PtyProgram(["npm", "start", "--prefix", clone], {
    env: { ...env, NETCLODE_HOME: ownLocalHost().home },
  });
  await expect.poll(() => shell.hasExited || shell.raw.includes("workspace"), { timeout: 600_000 }).toBe(true);
  await shell.waitFor(PROMPT);
  expect(await shell.run("pwd")).toBe("/agent/workspace");
  shell.type("\x04");
  expect(await shell.exited).toBe(0);
});

test("where node-pty must be compiled and cannot be, it reaches a control plane, and says why it runs no sessions", async () => {
  const { netclode } = await install(tarball, ["--global"], { npm_config_build_from_source: "true" });
  const [elsewhere, laptop] = [ownLocalHost(), ownLocalHost()];
  await elsewhere.server.start();
  const local = { ...env, NETCLODE_HOME: laptop.home };
  const shell = new PtyProgram([netclode, "shell"], {
    env: { ...local, NETCLODE_URL: elsewhere.url, NETCLODE_TOKEN: elsewhere.adminToken },
  });
  expect(await shell.run("echo remote")).toBe("remote");
  const reason = "Local sessions need node-pty, which npm has left out.";
  await expect(run([netclode, "sessions", "create"], { env: local })).rejects.toThrow(reason);
  await expect(run([netclode, "doctor"], { env: local })).rejects.toHaveProperty(
    "stdout",
    expect.stringContaining(reason),
  );
});

test("where env has no -S, as on Alpine, the installed command still starts", async () => {
  const plainEnv = join(scratch, "env");
  writeFileSync(plainEnv, '#!/bin/sh\ncase $1 in -*) exit 1 ;; esac\nexec "$@"\n', { mode: 0o755 });
  const withPlainEnv = ["bwrap", "--dev-bind", "/", "/", "--ro-bind", plainEnv, "/usr/bin/env"];
  const prefix = mkdtempSync(join(scratch, "prefix-"));
  await run([...withPlainEnv, "npm", "install", "--global", "--omit=optional", "--prefix", prefix, tarball]);
  expect(await run([...withPlainEnv, join(prefix, "bin/netclode"), "--version"])).toBe(manifest.version);
});

test.each([
  ["the tarball, globally", () => install(tarball, ["--global"])],
  ["the tarball, without install scripts", () => install(tarball, ["--ignore-scripts"])],
])("installed from %s, the shell, the web client and the SDK work", async (_source, installed) => {
  await expectToWork(await installed());
});

test.for([
  ["globally", ["--global"]],
  ["into a project", []],
])("so they do when it is installed from a Git URL, %s", EXTRA, async ([, flags]) => {
  await expectToWork(await install(gitUrl, flags));
});

async function expectToWork({ netclode, project }: { netclode: string; project: string }) {
  const options = { env: { ...env, NETCLODE_HOME: ownLocalHost().home }, cwd: project };
  expect(await run([netclode, "--version"], options)).toBe(manifest.version);
  const licences = readFileSync(join(project, "node_modules/netclode/dist/THIRD-PARTY-LICENCES.txt"), "utf8");
  expect(licences).toMatch(/^commander .+?Permission is hereby granted/ms);
  // macOS starts every shell through this program, and nothing sets its mode after the install.
  const helper = "node-pty/prebuilds/darwin-arm64/spawn-helper";
  const installedHelper = createRequire(join(project, "node_modules/netclode/package.json")).resolve(helper);
  expect(statSync(installedHelper).mode & 0o111).toBe(0o111);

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
}
