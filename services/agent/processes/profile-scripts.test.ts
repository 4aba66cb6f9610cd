// Real profiles, read by the real bash.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { expect, onTestFinished, test } from "vitest";
import { launchInProfile, overriding } from "./launcher.js";

function start(files: Record<string, string>, script: string, variables = {}) {
  const home = realpathSync(mkdtempSync(join(tmpdir(), "ncl-profile-")));
  onTestFinished(() => rmSync(home, { recursive: true }));
  mkdirSync(join(home, "app"));
  for (const [name, contents] of Object.entries(files)) writeFileSync(join(home, name), contents);
  const [program, ...args] = launchInProfile(["bash", "--norc", "-c", script]);
  const env = { HOME: home, PATH: "/usr/bin:/bin", ...variables };
  const child = spawn(program, args, { cwd: join(home, "app"), env, detached: true });
  child.stdin.on("error", () => {}).end("input\n");
  return child;
}

async function run(...args: Parameters<typeof start>) {
  const child = start(...args);
  const [stdout, stderr, [code]] = await Promise.all([text(child.stdout), text(child.stderr), once(child, "exit")]);
  return { code, stdout, stderr, pid: child.pid };
}

const PROBE = 'read -r line; echo "$line $A $(basename "$PWD") $(basename "$(pwd -P)")"; echo error >&2; exit 5';

test.each([
  "exec sh",
  "exec true",
  '[ -z "$INSIDE" ] && INSIDE=1 exec /bin/sh -l -c :',
  "start() { builtin exec sh; }; start",
  'eval "command exec sh"',
  "\\exec sh",
  "exec no-such-shell 2>/dev/null",
  "exit",
  "exit 0",
  "exit 3",
  "logout",
  "return",
  "kill $$",
  "cd ~",
  "set -e; false",
  "set -eu -o pipefail -o posix",
  "set -n",
  "set -o noexec",
  "set -- true",
  "shift",
  "set -a; IFS=A; set -f",
  "A=early; trap 'exit 0' EXIT; A=set; set -e; false",
  "trap 'echo trapped >&2' EXIT",
  "trap : DEBUG",
  "exec() { :; }; printf() { :; }; export() { :; }; cd() { :; }; type() { :; }; trap() { :; }",
  "cd() { exit 0; }; exec() { :; }; export -f cd exec",
  "shopt -s expand_aliases; alias exec=true printf=true export=true",
  "exec 3>/dev/null 8>&- 9>/dev/null 200>/dev/null <&- >&- 2>&-",
  'for fd in $(seq 3 254); do eval "exec $fd>&-"; done',
  "export TMOUT=1 UID; readonly TMOUT",
  "cat; echo noise",
])("the command runs as it was asked to, after a profile that ends with: %s", async (ending) => {
  const result = await run({ ".profile": `[ -z "$A" ] || return\nexport A=set\n${ending}\n` }, PROBE);
  expect(result).toMatchObject({ code: 5, stdout: "input set app app\n", stderr: "error\n" });
});

test.each(["exec 3>/dev/null", "exec true &", "(exec true)", "(exit 1)", "exec true | cat", "set -o nounset"])(
  "the profile carries on after: %s",
  async (line) => {
    expect((await run({ ".profile": `${line}\nexport A=later\n` }, "echo $A")).stdout).toBe("later\n");
  },
);

test("the command is the process that was started, with all that the profile passes on and nothing else", async () => {
  const profile = `shopt -q login_shell || exit; set -a; set -o nounset; set +a +u
    : last; export LAST=$_ TEXT=$'a=b\\n"c" \\xff' WINS=profile; readonly WINS; unset GONE; HIDDEN=1
    shopt -s extglob
    greet() { case $1 in @(a|b)) echo hello ;; esac; }; export -f greet
    umask 027; ulimit -n 300; ulimit -Sn 250`;
  const script = `echo $$ $LAST $WINS [$GONE$HIDDEN] $(umask) $(ulimit -Sn) $(ulimit -Hn)
    [[ $TEXT == $'a=b\\n"c" \\xff' ]] && env | grep -ai 'netclode_\\|BASH_FUNC' | cut -d= -f1; ls /dev/fd/ | wc -l`;
  const { stdout, pid } = await run({ ".profile": profile }, script, { GONE: "1", ...overriding({ WINS: "flag" }) });
  expect(stdout).toMatch(new RegExp(`^${pid} last flag \\[\\] 0027 250 300\nBASH_FUNC_greet\\S*\n *4\n$`));
});

test("a value that is not valid in the locale arrives whole, and so does the next", async () => {
  const profile = "export A=$'caf\\xe9' B=next z=$'\\xe2\\x82'";
  const script = "[[ $A == $'caf\\xe9' && $z == $'\\xe2\\x82' ]] && echo $B $LC_ALL";
  const result = await run({ ".profile": profile }, script, { LC_ALL: "C.UTF-8" });
  expect(result).toMatchObject({ code: 0, stdout: "next C.UTF-8\n", stderr: "" });
});

test("a profile that exports everything passes on no array, and nothing of netclode's own", async () => {
  const profile = "set -a; A=set; LIST=(a b); export LIST";
  const { stdout } = await run({ ".profile": profile }, "env | grep -E '^(A=|LIST=|IFS=|LC_ALL=|netclode_)'");
  expect(stdout).toBe("A=set\n");
});

test("~/.bash_profile is read in place of ~/.profile", async () => {
  const files = { ".bash_profile": "export A=bash; exec sh", ".profile": "export B=plain" };
  expect((await run(files, "echo $A$B")).stdout).toBe("bash\n");
});

test("a profile that traces itself shows no other variable", async () => {
  const { stderr } = await run({ ".profile": "set -x\n: traced" }, "true", { SECRET: "hunter2" });
  expect(stderr).toContain(": traced");
  expect(stderr).not.toContain("hunter2");
});

test("what the profile leaves in the background does not hold the command up", async () => {
  const { stdout } = await run({ ".profile": "sleep 600 2>&- & export CHILD=$!" }, "kill $CHILD && echo ran");
  expect(stdout).toBe("ran\n");
});

test.each(["kill -9 $$", "trap - DEBUG; exec sh"])("nothing runs, and it says why, after: %s", async (profile) => {
  expect(await run({ ".profile": profile }, "echo ran")).toMatchObject({
    code: 255,
    stdout: "",
    stderr: expect.stringMatching(/did not run, because the session's profile/),
  });
});

test.each([
  [".profile", "export A=1\r\n", "CRLF"],
  [".bashrc", "# one\n# two\r\n", "CRLF"],
  [".bash_profile", "\ufeff# one\n", "byte-order mark"],
])("%s saved as %j is named", async (name, contents, cause) => {
  const { stdout, stderr } = await run({ [name]: contents }, "echo ran");
  expect(stdout).toBe("ran\n");
  expect(stderr).toMatch(new RegExp(`^netclode: \\S+/${name} has .*${cause}`));
});

test("a profile that hangs is named, and so is the command that therefore never ran", async () => {
  const child = start({ ".profile": "exec 3>&1; sleep 600" }, "echo ran");
  const [notice] = await once(child.stderr, "data");
  expect(`${notice}`).toContain("Waiting for the session's profile");
  process.kill(-child.pid, "SIGTERM");
  const [stdout, stderr, [code]] = await Promise.all([text(child.stdout), text(child.stderr), once(child, "exit")]);
  expect({ code, stdout, stderr }).toEqual({ code: 143, stdout: "", stderr: expect.stringContaining("did not run") });
});
