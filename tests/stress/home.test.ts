// A home on the local backend, and the CLI's side of it: env, --env-file, --dotfiles and config.
import { execFileSync } from "node:child_process";
import { copyFileSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { userFolders } from "#clients/sdk/node/user-folders.js";
import { packagePath } from "#lib/host/package-path.js";
import { scratchFolder } from "../suites/cp.js";
import { homeSuite } from "../suites/home.js";
import { useLocalHost } from "../support/local-host.js";
import { NETCLODE } from "../support/user.js";

const host = useLocalHost();

homeSuite(() => host);

/** A user of the same control plane, with defaults of their own. */
function newUser() {
  const folder = scratchFolder();
  const user = host.remote().with({ HOME: folder.path, NETCLODE_HOME: folder.path });
  const client = host.client();
  onTestFinished(async () => {
    const cleaner = host.client();
    for (const session of await cleaner.sessions.list()) await cleaner.sessions.delete(session);
  });
  const inSession = async (id: string, script: string) => (await client.exec(id, ["sh", "-c", script])).stdout;
  return { ...folder, user, client, inSession, defaultsPath: join(userFolders(user.env).config, "defaults.json") };
}

const failure = (message: RegExp, code = 1) => ({ code, stderr: expect.stringMatching(message) });

test("--env-file is netclode's and not Node's, may be a pipe, and loses to --env and to a later file", async () => {
  const { path, user, inSession } = newUser();
  writeFileSync(
    join(path, ".env"),
    '\ufeffA=file\r\nB=file\r\nC="file"\r\nNODE_OPTIONS=--require=./in-the-session.js\r\n',
  );
  const script = '"$0" sessions create --env A=flag --env-file .env --env-file <(echo B=pipe)';
  const id = execFileSync("bash", ["-c", script, NETCLODE[1]], {
    cwd: path,
    env: user.env,
    stdio: "pipe",
    encoding: "utf8",
  }).trim();
  expect(await inSession(id, "echo $A $B $C $NODE_OPTIONS")).toBe("flag pipe file --require=./in-the-session.js\n");

  expect(await user.ok("env", "list", id)).toBe("A\nB\nC\nNODE_OPTIONS");
  expect(await user.ok("__complete", "--", "env", "unset", id, "A", "NO")).toBe("NODE_OPTIONS");
  const refused = await user.run(["env", "set", id, "A=changed", "my-key=hunter2"]);
  expect(refused).toMatchObject(failure(/Variable 2 is invalid/, 2));
  expect(refused.stderr).not.toContain("hunter2");
});

test("a default applies until a flag, --no-defaults or `config unset` says otherwise", async () => {
  const { path, sh, user, client, inSession } = newUser();
  sh("mkdir usual other; echo usual >usual/.which; echo other >other/.which");
  expect(await user.run(["config", "set", "dotfiles", "usual"], { cwd: path })).toMatchObject({ code: 0 });
  expect(await user.json("config", "list")).toEqual([{ key: "dotfiles", value: join(path, "usual") }]);
  const which = async (...flags: string[]) => inSession(await user.ok("sessions", "create", ...flags), "cat ~/.which");
  expect(await Promise.all([which(), which("--dotfiles=~/other"), which("--no-defaults")])).toEqual([
    ...["usual\n", "other\n", ""],
  ]);

  sh("rm -r usual");
  expect(await user.run(["sessions", "create"])).toMatchObject(failure(/usual.*\n.*config unset dotfiles/));
  expect(await client.sessions.list()).toHaveLength(3);
  await user.ok("config", "unset", "dotfiles");
  expect(await user.json("config", "list")).toEqual([]);
});

test("a default fork gets the source's files and newer dotfiles, but keeps one that was changed there", async () => {
  const { path, sh, user, client, inSession } = newUser();
  sh("mkdir dotfiles; echo '# one' | tee dotfiles/.bashrc dotfiles/.inputrc");
  await user.ok("config", "set", "dotfiles", join(path, "dotfiles"));
  await inSession(await user.ok("sessions", "create", "--name", "base"), "echo '# installer' >>~/.bashrc");
  expect(await user.run(["config", "set", "fork", "base@none"])).toMatchObject(failure(/no snapshot "none"/));
  await user.ok("config", "set", "fork", "base");
  sh("echo '# two' | tee dotfiles/.bashrc dotfiles/.inputrc");
  const { stdout, stderr } = await user.run(["sessions", "create", "--name", "copy"]);
  expect(stderr).toMatch(/keeps its own \.bashrc,.*netclode cp .*copy:~\/\.bashrc/);
  expect(await inSession(stdout.trim(), "cat ~/.bashrc ~/.inputrc")).toBe("# one\n# installer\n# two\n");

  await client.sessions.delete("base");
  expect(await user.run(["sessions", "create"])).toMatchObject(failure(/"base" is your default for --fork/));
});

test("defaults of format 1 open, and a bad value, a damaged file or a newer one changes nothing", async () => {
  const { user, defaultsPath } = newUser();
  copyFileSync(packagePath("tests/fixtures/defaults-1.json"), defaultsPath);
  const refusals = await Promise.all([
    user.run(["config", "set", "fork", "nowhere"]),
    user.run(["config", "set", "dotfiles", "~"]),
    user.run(["config", "set", "colour", "red"]),
  ]);
  expect(refusals).toMatchObject([failure(/nowhere/), failure(/your whole home/), failure(/fork, dotfiles/, 2)]);
  expect(await user.json("config", "list")).toEqual([
    { key: "fork", value: "base@tools" },
    { key: "dotfiles", value: "/Users/ada/dotfiles" },
  ]);
  for (const [text, message] of [
    ['{"version": 99}', /Upgrade netclode/],
    ['{"version": 1, "frok": "base"}', /"frok" is not a known field/],
  ]) {
    writeFileSync(defaultsPath, text);
    expect(await user.run(["config", "unset", "fork"])).toMatchObject(failure(message));
    expect(readFileSync(defaultsPath, "utf8")).toBe(text);
  }
});

test("a home's record of dotfiles in format 1 lets an untouched one be renewed, and a newer record is refused", async () => {
  const { path, sh, client } = newUser();
  sh("mkdir dotfiles; echo 'set list' >dotfiles/.vimrc");
  const session = await client.sessions.create();
  const record = "~/.netclode/dotfiles.json";
  const copy = () => client.copyDotfiles(session, join(path, "dotfiles"));
  await client.files.write(session, "~/.vimrc", "set number\n");
  await client.files.write(session, record, '{"version": 2}');
  await expect(copy()).rejects.toMatchObject({ reason: "unsupported" });
  await client.files.write(session, record, readFileSync(packagePath("tests/fixtures/dotfiles-1.json")));
  expect(await copy()).toEqual({ copied: [".vimrc"], kept: [] });
});
