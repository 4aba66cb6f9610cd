// The local control plane: starting it, what it stores, and what its sandboxes can reach.
import { execFile } from "node:child_process";
import { once } from "node:events";
import { cpSync, existsSync, readFileSync, readlinkSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, onTestFinished, test } from "vitest";
import { LocalServer } from "#clients/sdk/node/endpoints/local-server.js";
import { identify, isAlive } from "#lib/host/process-identity.js";
import { ownLocalHost } from "../support/local-host.js";
import { onSmallDisk } from "../support/small-disk.js";
import { NETCLODE } from "../support/user.js";

const FIXTURE_TOKEN = `ncl_fixturetoken_${"0".repeat(64)}`;

function hostFromFixture() {
  const host = ownLocalHost();
  cpSync(new URL("../fixtures/local-1", import.meta.url), host.home, { recursive: true });
  return { host, folder: join(host.home, "sessions/fixturesess1") };
}

test("ten first commands at once share one control plane", async () => {
  const host = ownLocalHost();
  const ids = await Promise.all(Array.from({ length: 10 }, () => host.ok("sessions", "create")));
  expect((await host.json("ls")).map(({ id }) => id).sort()).toEqual(ids.sort());
  expect(host.log().split("control plane listening")).toHaveLength(2);
});

test("stopping the server leaves sessions running, and it returns on the same port", async () => {
  const host = ownLocalHost();
  expect(await host.run(["server", "status"])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("not running"),
  });
  const shell = await host.shell([]);
  await shell.run("kept=yes");
  const { url, pid } = await host.json("server", "status");
  await host.ok("server", "stop");
  expect(identify(pid)).toBeUndefined();
  await shell.waitFor("reconnecting");
  expect(host.server.status()).toBeUndefined();

  const foreground = host.spawn(["server", "run"]);
  expect(await shell.run("echo $kept")).toBe("yes");
  expect((await host.json("server", "status")).url).toBe(url);
  expect(await host.run(["server", "run"])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("already running"),
  });
  foreground.kill("SIGINT");
  await once(foreground, "exit");
  expect(host.server.status()).toBeUndefined();
  expect(await host.ok("server", "logs")).toContain("terminal attached");
});

test("a lost or damaged server.json does not hide a running server", async () => {
  const { server } = ownLocalHost();
  const running = await server.start();
  const { serverFile, addressSymlink, socket } = server.files;
  for (const contents of ["", "null", '{"pid": 1', JSON.stringify({ ...running, url: undefined })]) {
    writeFileSync(serverFile, contents);
    expect(await server.start()).toEqual(running);
  }
  // The first release made no such symlink.
  for (const path of [serverFile, addressSymlink]) rmSync(path);
  const endpoint = server.endpoint(undefined);
  for (const _connection of ["first", "later"]) expect(await endpoint.locate()).toMatchObject({ socketPath: socket });
  expect(server.status()).toEqual(running);
  expect(await server.stop()).toBe(true);
  expect(isAlive(running)).toBe(false);
  await expect(endpoint.locate()).rejects.toThrow("was stopped");
});

test("a copy of the state folder gets a server of its own, and a stuck server is named and can be stopped", async () => {
  const [original, copy] = [ownLocalHost(), ownLocalHost()];
  const running = await original.server.start();
  await promisify(execFile)("cp", ["-a", `${original.home}/.`, copy.home]);
  expect(await copy.server.stop()).toBe(false);
  expect((await copy.server.start()).pid).not.toBe(running.pid);
  expect(isAlive(running)).toBe(true);

  // This is how a server looks that has got stuck as it stops.
  process.kill(running.pid, "SIGSTOP");
  original.server.files.markStopped();
  rmSync(original.server.files.socket);
  const start = original.onTerminal(["server", "start"], { cols: 200 });
  await start.waitFor(`Waiting for the local control plane, process ${running.pid}`);
  process.kill(start.pid, "SIGINT");
  expect(await start.exited).toBe(130);
  expect(await original.server.stop()).toBe(true);
  expect(isAlive(running)).toBe(false);
});

test("sessions inherit no umask, ignored signal, open file or folder from the command that starts the server", async () => {
  const host = ownLocalHost();
  const script = `umask 077; trap '' HUP INT QUIT; cd "$NETCLODE_HOME"; exec 200>held; exec "$@" server start`;
  await promisify(execFile)("bash", ["-c", script, "bash", ...NETCLODE], { env: host.env });
  const look = "umask; grep SigIgn /proc/self/status; ls /proc/*/fd/200 2>/dev/null; true";
  expect((await host.client().exec(await host.session(), ["sh", "-c", look])).stdout).toMatch(/^0022\nSigIgn:\s+0+\n$/);
  const { pid } = host.server.status();
  expect(readlinkSync(`/proc/${pid}/cwd`)).toBe("/");
  expect(existsSync(`/proc/${pid}/fd/200`)).toBe(false);
});

test("a bad setting and a taken port are named, and two homes work side by side", async () => {
  const [first, second] = [ownLocalHost(), ownLocalHost()];
  await first.ok("sessions", "create");
  const failure = async (user, ...args) => (await user.run(args)).stderr;
  expect(await failure(second.with({ NETCLODE_IDLE_PAUSE: "soon" }), "ls")).toContain(
    'NETCLODE_IDLE_PAUSE: "soon" is not a duration',
  );
  expect(await failure(second, "server", "start", "--listen", new URL(first.url).host)).toContain(
    "another program is using it",
  );
  expect(await second.json("ls")).toEqual([]);
});

test("a home whose path is too long for a socket works", async () => {
  const outer = ownLocalHost();
  const user = outer.with({ NETCLODE_HOME: join(outer.home, "long folder ".repeat(12)) });
  const server = new LocalServer(user.env);
  onTestFinished(async () => {
    await server.stop();
    await promisify(execFile)("rm", ["-r", server.files.runtimeDir]);
  });
  expect(await user.ok("exec", await user.session(), "--", "echo", "fits")).toBe("fits");
});

test("a sandbox sees neither the host's files, variables and processes, nor netclode's keys", async () => {
  const host = ownLocalHost({ HOST_SECRET: "hidden" });
  const id = await host.session();
  const inside = (script: string) => host.ok("exec", id, "--", "sh", "-c", script);
  expect(
    await inside(`ls -d ${host.home} ${process.cwd()}/package.json /run /root /etc/shadow 2>/dev/null; true`),
  ).toBe("");
  expect(await inside("cat /proc/[0-9]*/environ /proc/[0-9]*/comm 2>/dev/null; true")).not.toMatch(
    /HOST_SECRET|netclode-server/,
  );
  expect(await inside("touch /usr/x /opt/netclode/agent/x 2>&1; true")).toMatch(/Read-only.*\n.*Read-only/);
});

test("without isolation every attach says so, and a pause still ends the session's processes", async () => {
  const host = ownLocalHost({ NETCLODE_ISOLATION: "off" });
  const id = await host.session();
  const first = await host.shell([id]);
  expect(first.text()).toContain("not isolated");
  const sleeper = identify(Number(await first.run("(setsid nohup sleep 600 &>/dev/null & echo $!)")));
  expect(await first.run("pwd")).toBe(host.workspace(id));
  const second = host.onTerminal(["shell", id], { cols: 200 });
  await second.waitFor("not isolated");
  await host.ok("sessions", "pause", id);
  await expect.poll(() => isAlive(sleeper)).toBe(false);
});

test("sessions, homes and tokens of format 1 open whole", async () => {
  const { host } = hostFromFixture();
  await host.server.start();
  const user = host.remote(FIXTURE_TOKEN);
  expect(await user.json("ls")).toMatchObject([
    {
      id: "fixturesess1",
      name: "Fixture",
      owner: "someone",
      status: "paused",
      statusReason: "It had been idle for 1h.",
      createdAt: "2026-12-25T07:00:00.000Z",
      keepAwakeUntil: "2099-01-01T00:00:00.000Z",
    },
  ]);
  expect(await user.ok("exec", "fixture", "--", "sh", "-c", "echo $GREETING; ls; cat notes")).toBe(
    "hello\nnotes\nkept",
  );
  // Its repository had been tried, so no clone fails now.
  expect(await user.json("sessions", "get", "fixture")).toMatchObject({ status: "ready", statusReason: "" });
});

test.each([
  ["damaged", '{"version": 1, "name": "Fix', /damaged.*files are safe/],
  ["newer", '{"version": 99}', /format 99.*Upgrade netclode/],
])("a %s session record is reported and left as it is, and other sessions work", async (_kind, contents, reason) => {
  const { host, folder } = hostFromFixture();
  writeFileSync(join(folder, "record.json"), contents);
  expect(await host.json("ls")).toMatchObject([
    { id: "fixturesess1", status: "error", statusReason: expect.stringMatching(reason) },
  ]);
  expect(await host.run(["sessions", "resume", "fixturesess1"])).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(reason),
  });
  await host.session();
  expect(readFileSync(join(folder, "record.json"), "utf8")).toBe(contents);
  await host.ok("sessions", "delete", "fixturesess1");
  expect(existsSync(folder)).toBe(false);
});

test("newer credentials stop the server, and a newer record in the home only the clones; neither is overwritten", async () => {
  const { host, folder } = hostFromFixture();
  const [credentials, state] = [join(host.home, "credentials.json"), join(folder, "home/.netclode/state.json")];
  const original = readFileSync(credentials);
  for (const path of [credentials, state]) writeFileSync(path, '{"version": 2}');
  expect(await host.run(["ls"])).toMatchObject({ code: 1, stderr: expect.stringContaining("Upgrade netclode") });
  expect(readFileSync(credentials, "utf8")).toBe('{"version": 2}');

  writeFileSync(credentials, original);
  expect(await host.json("sessions", "resume", "fixture")).toMatchObject({
    status: "ready",
    statusReason: expect.stringContaining("format 2"),
  });
  expect(readFileSync(state, "utf8")).toBe('{"version": 2}');
});

test("on a full disk, creating says so, and a session can still be paused, resumed, entered and deleted", async () => {
  const stdout = await onSmallDisk(`
    n sessions create --name one >/dev/null
    n exec one -- sh -c 'echo kept > file; cat /dev/zero > filler'
    n sessions create --name two
    n sessions pause one
    cat /dev/zero > "$NETCLODE_HOME/rest"
    n server stop
    n terminals send one 'echo $((6*7)) $(cat file)' --enter
    for try in $(seq 100); do n terminals peek one | grep '^42' && break; done
    n server stop
    test -e "$NETCLODE_HOME/reserve" || echo The reserve is spent.
    cat /dev/zero >> "$NETCLODE_HOME/rest"
    n tokens create someone
    n sessions delete one --yes`);
  expect(stdout).toMatch(/No space left.*is full\. Free some space.*one is paused.*\n42 kept\n/s);
  expect(stdout).toMatch(/reserve is spent.*DISK\/credentials\.json is full.*Deleted one/s);
});

test("on a disk that is out of inodes, creating says so, and a delete works with the server stopped", async () => {
  const stdout = await onSmallDisk(`
    mount -t tmpfs -o nr_inodes=100 none "$NETCLODE_HOME"
    fill() { for count in $(seq 100); do true > "$NETCLODE_HOME/$1$count" || break; done; }
    n sessions create --name one >/dev/null
    fill a; n sessions create --name two
    n server stop
    fill b; n sessions delete one --yes`);
  expect(stdout).toMatch(/DISK\/sessions is full.*Deleted one/s);
});

test("sessions may be on a disk of their own, and a delete never empties what is mounted in a home", async () => {
  const stdout = await onSmallDisk(`
    mkdir sessions project; echo precious > project/file; ln -s "$PWD/sessions" "$NETCLODE_HOME/sessions"
    inside="sessions/$(n sessions create --name one | tail -n 1)/home/my project"
    mkdir "$inside"; mount --bind project "$inside"
    n sessions delete one --yes
    umount "$inside"
    n sessions delete one --yes
    cat project/file`);
  expect(stdout).toMatch(/mounted at \S+\/home\/my project.*Unmount it.*Deleted one.*precious/s);
});
