// The commands' output and exit codes, and what they say about bad input.
import { once } from "node:events";
import { existsSync, mkdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { expect, test } from "vitest";
import { createProgram } from "#clients/cli/program.js";
import { ownLocalHost, useLocalHost } from "../support/local-host.js";
import { PtyProgram } from "../support/pty-program.js";
import { NETCLODE } from "../support/user.js";

const host = useLocalHost();

function expectRefusal({ code, stdout, stderr }, expectedCode: number, cause: string | RegExp) {
  expect(stderr).toMatch(cause);
  expect(stderr).toMatch(/^netclode: [^\n]+\n([^\n]+\n)?$/);
  expect({ code, stdout }).toEqual({ code: expectedCode, stdout: "" });
}

test("a session is found by name, id or prefix in any case, and a mistyped one gets a suggestion", async () => {
  const id = await host.ok("sessions", "create", "--name", "My-Api");
  host.deleteLater(id);
  const session = {
    id,
    name: "My-Api",
    owner: "admin",
    status: "ready",
    statusReason: "",
    createdAt: expect.stringMatching(/^\d{4}-.*Z$/),
  };
  expect(await host.json("ls")).toMatchObject([session]);
  for (const ref of ["my-api", id.toUpperCase(), ` ${id.slice(0, 4)} `])
    expect(await host.json("sessions", "get", ref)).toMatchObject(session);
  expect(await host.ok("sessions", "list")).toMatch(new RegExp(`^ID +NAME.*\\n${id} +My-Api +admin +ready`));
  expectRefusal(await host.run(["sessions", "get", "my-apy"]), 1, 'Did you mean "My-Api"?');
  expectRefusal(await host.run(["sessions", "create", "--name", "MY-API"]), 1, "already have a session");
  expectRefusal(await host.run(["sessions", "delete", id, "typo"]), 1, 'no session "typo"');
  expect(await host.json("ls")).toHaveLength(1);
});

test("delete asks first on a terminal", async () => {
  const id = await host.session({ name: "precious" });
  for (const [answer, code, left] of [
    ["\r", 1, 1],
    ["y\r", 0, 0],
  ]) {
    const deleting = host.onTerminal(["sessions", "delete", id]);
    await deleting.waitFor("Delete precious, with all its files? [y/N]");
    deleting.type(answer);
    expect(await deleting.exited).toBe(code);
    expect(await host.json("ls")).toHaveLength(left);
  }
});

test.each(
  [
    [["shel"], 2, "Did you mean shell?"],
    [["shell"], 255, "needs a terminal on stdin"],
    [["shell", "a", "--rm"], 2, "--rm is for a new session"],
    [["shell", "--detach-key", "q"], 2, "like ctrl-a"],
    [["sessions", "create", "--memory", "4"], 2, "like 512Mi or 4G"],
    [["sessions", "create", "--name", "a b;c"], 1, "cannot be a session's name"],
    [["sessions", "create", "--env", `A=${"x".repeat(65_535)}`], 1, "take 1 B more than 64 KiB"],
    [["sessions", "keep-awake", "a", "soon"], 2, "like 90s, 15m or 1h30m"],
    [["ls", "--url", "ftp://example.com"], 1, "is not a URL"],
  ].map(([args, code, cause]) => [args.join(" ").slice(0, 60), code, args, cause]),
)("%s is refused with code %d, and makes nothing", async (_shown, code, args, cause) => {
  expectRefusal(await host.run(args), code, cause);
  expect(await host.client().sessions.list()).toEqual([]);
});

test("a shell that cannot open leaves with 255, and leaves no new session behind", async () => {
  for (const [args, cause] of [
    [["nowhere"], 'no session "nowhere"'],
    [["--terminal", "?"], "cannot be a terminal's name"],
  ]) {
    const shell = host.onTerminal(["shell", ...args]);
    expect(await shell.exited).toBe(255);
    expect(shell.text()).toContain(cause);
  }
  expect(await host.json("ls")).toEqual([]);
});

test("a wrong token, a closed port and a server that is not netclode are each named", async () => {
  const other = createServer((_request, response) => response.writeHead(404).end("<html>"));
  await once(other.listen(0, "127.0.0.1"), "listening");
  const url = `127.0.0.1:${other.address().port}`;
  expectRefusal(await host.remote("ncl_wrong").run(["ls"]), 1, /token is wrong.*netclode login/);
  expectRefusal(await host.remote("token", url).run(["ls"]), 1, "it is not netclode");
  other.close().closeAllConnections();
  expectRefusal(
    await host.remote("token", url).run(["ls"]),
    1,
    /Cannot reach the control plane at http:\/\/127.*ECONNREFUSED.*Check the address/,
  );
});

test("login saves a working token privately, sends it to no other URL, and logout forgets it", async () => {
  const laptop = ownLocalHost();
  const config = join(laptop.home, "config.json");
  const id = await host.session();
  const typedUrl = `${host.url.replace("http://", "")}/`;
  expectRefusal(await laptop.run(["login", typedUrl], { input: "ncl_wrong" }), 1, "token is wrong");
  expect(existsSync(config)).toBe(false);

  expect(await laptop.run(["login", typedUrl], { input: `  ${host.adminToken}\r\n` })).toMatchObject({ code: 0 });
  expect(statSync(config).mode & 0o777).toBe(0o600);
  expect(await laptop.json("ls")).toMatchObject([{ id }]);
  expect(await laptop.with({ NETCLODE_URL: "localhost:1" }).json("ls", "--url", host.url)).toMatchObject([{ id }]);
  expectRefusal(await laptop.with({ NETCLODE_URL: "localhost:1" }).run(["ls"]), 1, "no token for http://localhost:1");
  expectRefusal(await laptop.with({ NETCLODE_TOKEN: "other" }).run(["ls"]), 1, "token is wrong");

  await laptop.ok("logout");
  expect(readFileSync(config, "utf8")).not.toContain("ncl_");
  const prompt = laptop.onTerminal(["login", host.url]);
  await prompt.waitFor("Token:");
  prompt.type(`${host.adminToken}\r`);
  expect(await prompt.exited).toBe(0);
  expect(prompt.raw).not.toContain("ncl_");
});

test("colour appears only on a terminal, and not under NO_COLOR", async () => {
  await host.session();
  const [coloured, plain] = [host.onTerminal(["ls"]), host.with({ NO_COLOR: "1" }).onTerminal(["ls"])];
  await Promise.all([coloured.exited, plain.exited]);
  expect(coloured.raw).toContain("\x1b[32mready");
  expect(plain.raw + (await host.ok("ls"))).not.toContain("\x1b[");
});

test("every command's help has an example", () => {
  const all = (command) => [
    command,
    ...command
      .createHelp()
      .visibleCommands(command)
      .filter((known) => known.name() !== "help")
      .flatMap(all),
  ];
  for (const command of all(createProgram())) {
    const help = [];
    command.configureOutput({ writeOut: (text) => help.push(text) }).outputHelp();
    expect(help.join(""), command.name()).toMatch(/Examples?:\n.*netclode /);
  }
});

test("--help shows every command in a group for its task", () => {
  const program = createProgram();
  const commands = program.createHelp().visibleCommands(program);
  expect(commands.filter((command) => !command.helpGroup()).map((command) => command.name())).toEqual([]);
  expect(program.helpInformation()).toMatch(/^Work in a session:\n {2}shell .*^Work in a team:\n {2}login /ms);
});

test("bash completes commands, flags and session names", async () => {
  await host.session({ name: "completed" });
  const bin = join(host.home, "bin");
  mkdirSync(bin);
  writeFileSync(join(bin, "netclode"), `#!/bin/sh\nexec '${NETCLODE.join("' '")}' "$@"\n`, { mode: 0o755 });
  const bash = new PtyProgram(["bash", "--norc", "-i"], {
    env: { ...host.env, PATH: `${bin}:${process.env.PATH}`, PS1: "$ ", HISTFILE: "" },
  });
  await bash.run('eval "$(netclode completion bash)"');
  bash.type("netclode sess\tpa\tco\t--js\t");
  await bash.waitFor(/netclode sessions pause completed --json$/);
});

test("doctor passes each check of a healthy session, and leaves nothing behind", async () => {
  const { code, stdout } = await host.run(["doctor", "--resolve", "localhost"]);
  const checks = ["Settings", "Control plane", "Streams", "Session", "Agent", "Shell", "Disk", "DNS"];
  expect(
    stdout
      .trim()
      .split("\n")
      .map((line) => line.slice(0, 20).trim()),
  ).toEqual(checks.map((check) => `ok    ${check}`));
  expect(code).toBe(0);
  expect(await host.json("ls")).toEqual([]);
});

test("doctor stops at the first check that fails, and says how to mend it", async () => {
  const id = await host.session();
  const lastLine = async (user, ...args) => {
    const { code, stdout } = await user.run(["doctor", ...args]);
    expect(code).toBe(1);
    return stdout.trim().split("\n").at(-1);
  };
  const profile = join(host.workspace(id), "../.bashrc");
  writeFileSync(profile, "case $- in *i*) exit ;; esac\n");
  expect(await lastLine(host.remote("ncl_wrong"))).toMatch(/^FAIL +Token .*netclode login/);
  expect(await lastLine(host, id)).toMatch(/^FAIL +Shell .*exits as it starts.*\.bashrc/);
});
