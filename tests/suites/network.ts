// Secrets and network rules, with real clients against servers of the test's own. Both backends run it.
import { execFileSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { connect } from "#clients/sdk/node/index.js";
import { gitHandler } from "../support/git-server.js";
import { TestCa, TestHost } from "../support/https-hosts.js";
import { SessionFiles } from "../support/session-files.js";
import type { User } from "../support/user.js";
import { strangerTo } from "./snapshots.js";

export interface NetworkSetting {
  /** The environment must have NETCLODE_URL. */
  admin: User;
  /** Where the test's servers listen. */
  address: string;
  /** The name or IP address by which sessions reach them. */
  hostName: string;
  /** The gateway must trust it. */
  ca: TestCa;
  /** All that the backend has stored or logged outside the sandboxes, such as records, logs and pods' descriptions. */
  readStored(): Promise<string> | string;
}

/** Every value has this in it, and nothing else does. */
const MARK = `real${randomBytes(8).toString("hex")}`;
/** With `$&`, which a careless replacement would expand. */
const VALUE = `sk-ant-api03-${MARK}$&one`;
const OTHER_VALUE = `${MARK}-other`;

/** Prints the kinds of place that hold a match of the pattern. A pattern finds a value without bringing it in. */
const SEARCH = String.raw`
import glob, os, re, sys
pattern, found = re.compile(sys.argv[1].encode()), set()
def search(kind, path, start=0, size=1 << 26):
    try:
        with open(path, "rb", 0) as file:
            file.seek(start)
            if pattern.search(file.read(size)): found.add(kind)
    except (OSError, OverflowError, ValueError): pass
for process in set(glob.glob("/proc/[0-9]*")) - {f"/proc/{os.getpid()}"}:
    search("environment", process + "/environ")
    try: maps = open(process + "/maps").read()
    except OSError: continue
    for start, end in re.findall(r"^(\w+)-(\w+) rw", maps, re.M):
        for at in range(int(start, 16), int(end, 16), 1 << 24):
            search("memory", process + "/mem", at, min(int(end, 16) - at, (1 << 24) + 100))
for top in [os.environ["HOME"], "/tmp", "/run", "/etc", "/var/lib/netclode", "/var/log"]:
    for folder, _, names in os.walk(top):
        for path in [os.path.join(folder, name) for name in names]:
            if os.path.isfile(path) and not os.path.islink(path): search("files", path)
print(*sorted(found))`;

/** The tests share one session, and run in order. */
export function networkSuite(getSetting: () => NetworkSetting) {
  describe("secrets and the network", () => {
    let owner: User;
    let client: ReturnType<typeof connect>;
    let session: SessionFiles;
    let placeholder: string;
    /** API_KEY's hosts. `impostor` has a certificate of an unknown authority, and `misnamed` one for another name. */
    let api: TestHost, plain: TestHost, impostor: TestHost, misnamed: TestHost;
    /** OTHER_KEY's host, one that a rule allows, and one that nothing allows. */
    let other: TestHost, tunnelled: TestHost, closed: TestHost;
    let repositories: string;

    const git = (...args: string[]) => execFileSync("git", args, { cwd: repositories, encoding: "utf8" }).trim();
    const curl = (args: string, from = session) => from.sh(`curl -sS ${args} 2>&1 || true`);
    const search = (pattern: string, from = session) =>
      from.sh(`python3 - '${pattern.replace(/.$/, "[$&]")}' <<'END'${SEARCH}\nEND`);
    /** The header that `api` gets when a session sends it this one. */
    async function arrivingAs(header: string, from = session) {
      expect(await curl(`-H "x-api-key: ${header}" ${api.url}`, from)).toBe("ok");
      return api.last.headers["x-api-key"];
    }
    function restoreValueLater() {
      onTestFinished(async () => {
        await client.secrets.set("API_KEY", VALUE, { hosts: [api, plain, impostor, misnamed].map(targetOf) });
      });
    }

    beforeAll(async () => {
      const { admin, address, hostName: name, ca } = getSetting();
      const unknownCa = new TestCa();
      const tls = ca.issue(name);
      [api, other, tunnelled, closed, impostor, misnamed, plain] = await Promise.all(
        [tls, tls, tls, tls, unknownCa.issue(name), ca.issue("elsewhere.test"), undefined].map((tls) =>
          TestHost.start({ address, name, tls }),
        ),
      );
      unknownCa.dispose();

      repositories = mkdtempSync(join(tmpdir(), "ncl-git-"));
      git("init", "-q", "-b", "main", "first");
      git("-C", "first", "-c", "user.name=a", "-c", "user.email=a@b", "commit", "-q", "--allow-empty", "-m", "start");
      git("clone", "-q", "--bare", "first", "private.git");
      const remote = other.on("/private.git", gitHandler(repositories, `x-access-token:${OTHER_VALUE}`));

      owner = await strangerTo(admin);
      client = connect({ env: owner.env });
      await client.secrets.set("API_KEY", VALUE, { hosts: [api, plain, impostor, misnamed].map(targetOf) });
      await client.secrets.set("OTHER_KEY", OTHER_VALUE, { hosts: [other.target] });
      const fence = { allow: [tunnelled.target], secrets: ["API_KEY", "OTHER_KEY"] };
      session = new SessionFiles(
        client,
        (await client.sessions.create({ name: "keyed", ...fence, repos: [remote] })).id,
      );
      placeholder = await session.sh(`echo '${ca.pem}' >~/ca.crt; echo "$API_KEY"`);
    });

    afterAll(async () => {
      for (const host of [api, other, tunnelled, closed, impostor, misnamed, plain]) host?.close();
      rmSync(repositories, { recursive: true, force: true });
      for (const one of await client.sessions.list()) await client.sessions.delete(one);
      for (const { name } of await client.secrets.list()) await client.secrets.delete(name);
      client.close();
    });

    test("a placeholder keeps a published prefix, and nothing else of the value", async () => {
      expect(placeholder).toMatch(/^sk-ant-api03-netclode[0-9a-f]{40}$/);
      expect(await session.sh("echo $OTHER_KEY")).toMatch(/^netclode[0-9a-f]{40}$/);
      expect(await client.sessions.get(session.id)).toMatchObject({ fenced: true, sharesHostNetwork: false });
    });

    test("it is swapped in any header and in Basic credentials, but not in the URL or the body", async () => {
      const headers = '-H "x-api-key: $API_KEY" -H "cookie: a=$API_KEY; b=$API_KEY" -H "x-own: my login"';
      expect(await curl(`${headers} -u "me:$API_KEY" -d "key=$API_KEY" "${api.url}/$API_KEY?k=$API_KEY"`)).toBe("ok");
      expect(api.last).toMatchObject({
        url: `/${placeholder}?k=${placeholder}`,
        body: `key=${placeholder}`,
        headers: {
          "x-api-key": VALUE,
          cookie: `a=${VALUE}; b=${VALUE}`,
          "x-own": "my login",
          authorization: `Basic ${btoa(`me:${VALUE}`)}`,
        },
      });
    });

    test("it is not swapped for another secret's host, an allowed host, or over plain HTTP", async () => {
      const header = '-H "x-api-key: $API_KEY"';
      for (const [host, args] of [
        [other, ""],
        // That the test's own authority is enough shows that the gateway has not ended the TLS.
        [tunnelled, "--cacert ~/ca.crt"],
        [plain, ""],
        [plain, "--proxytunnel"],
      ] as const) {
        expect(await curl(`${header} ${args} ${host.url}`)).toBe("ok");
        expect(host.last.headers["x-api-key"]).toBe(placeholder);
      }
    });

    test("a redirect is left to the client, so the value does not follow it", async () => {
      const url = api.on("/moved", (_request, response) => response.writeHead(307, { location: other.url }).end());
      expect(await curl(`-L -H "x-api-key: $API_KEY" ${url}`)).toBe("ok");
      expect([api, other].map(({ last }) => last.headers["x-api-key"])).toEqual([VALUE, placeholder]);
    });

    test("a Host header that differs from the target is refused", async () => {
      const before = api.requests.length + plain.requests.length;
      for (const args of [
        `-H "Host: elsewhere.test" ${api.url}`,
        `-H "Host: ${other.target}" ${api.url}`,
        `-H "Host:" ${api.url}`,
        `--request-target https://elsewhere.test/ ${api.url}`,
        `-H "Host: elsewhere.test" ${plain.url}`,
      ]) {
        expect(await curl(`-i -H "x-api-key: $API_KEY" ${args}`), args).toMatch(/HTTP\/1.1 403 netclode: /);
      }
      expect(api.requests.length + plain.requests.length).toBe(before);
    });

    test("a host with a bad certificate gets no request", async () => {
      for (const host of [impostor, misnamed]) {
        const answer = await curl(`-ik -H "x-api-key: $API_KEY" ${host.url}`);
        expect(answer).toContain(`502 netclode: Cannot reach ${host.target}: its certificate is bad`);
        expect(host.requests).toEqual([]);
      }
    });

    test.each([
      [
        "Node's fetch",
        `node -e 'fetch(process.argv[1], {headers: {"x-api-key": process.env.API_KEY}})
        .then((answer) => answer.text()).then(console.log)'`,
      ],
      [
        "Python",
        `python3 -c 'import os, sys, urllib.request as r
print(r.urlopen(r.Request(sys.argv[1], headers={"x-api-key": os.environ["API_KEY"]})).read().decode())'`,
      ],
    ])("%s works untouched", async (_name, program) => {
      expect(await session.sh(`${program} ${api.url}/client`)).toBe("ok");
      expect(api.requests.pop()).toMatchObject({ url: "/client", headers: { "x-api-key": VALUE } });
    });

    test("a WebSocket gets the value in its handshake, and its messages pass unread", async () => {
      const program = `const socket = new WebSocket(process.argv[1], {headers: {"x-api-key": process.env.API_KEY}});
        socket.onopen = () => socket.send(process.env.API_KEY);
        socket.onmessage = ({data}) => { console.log(data); socket.close(); };`;
      const output = await session.sh(`node --experimental-websocket -e '${program}' wss://${api.target}/socket`);
      expect(output).toBe(`echo ${placeholder}`);
      expect(api.last).toMatchObject({ url: "/socket", headers: { "x-api-key": VALUE } });
    });

    test("`repos`, git clone and git push use the secret on a private remote", async () => {
      expect(await session.sh("git -C ~/workspace/private log --format=%s")).toBe("start");
      // Past a megabyte, git sends its pack in chunks.
      await session.sh(`git clone -q ${other.url}/private.git ~/again; cd ~/again
        head -c 2000000 /dev/urandom >large; git add large
        git -c user.name=a -c user.email=a@b commit -qm pushed; git push -q`);
      expect(git("-C", "private.git", "log", "--format=%s")).toBe("pushed\nstart");
    });

    test("setting a secret again changes it at once, even on a kept connection", async () => {
      restoreValueLater();
      const { url, response } = api.held();
      const output = curl(`-H "x-api-key: $API_KEY" ${url} ${api.url}/next`);
      const held = await response;
      await client.secrets.set("API_KEY", `${MARK}-two`);
      held.end();
      expect(await output).toBe("first\nok");
      const [first, next] = api.requests.slice(-2);
      expect([first, next].map(({ headers }) => headers["x-api-key"])).toEqual([VALUE, `${MARK}-two`]);
      expect(next.socket === first.socket).toBe(true);
    });

    test("deleting a secret ends its connections, and closes its hosts", async () => {
      restoreValueLater();
      const { url, response } = api.held();
      const output = curl(url);
      await response;
      await client.secrets.delete("API_KEY");
      expect(await output).toContain("curl: (");
      expect(await curl(`-H "x-api-key: $API_KEY" ${api.url}`)).toContain("403");
      expect((await client.network.get(session.id)).secrets).toContainEqual({ name: "API_KEY", hosts: [] });
    });

    test("a value with a line break is refused, and the old one stays", async () => {
      for (const value of [`${MARK}\r\nx-added: 1`, `${MARK}\nmore`, `${MARK}\n`]) {
        const error = await client.secrets.set("API_KEY", value).catch((error) => error);
        expect(error).toMatchObject({ reason: "invalid", message: expect.stringContaining("line break") });
        expect(error.message).not.toContain(MARK);
      }
      expect(await arrivingAs("$API_KEY")).toBe(VALUE);
    });

    test("a refusal says how to allow the host, and shows in the log and the activity", async () => {
      const command = `netclode network allow keyed ${closed.target}`;
      expect(await curl(`http://${closed.target}`)).toBe(
        `netclode: ${closed.target} is not allowed in this session. To allow it, run this outside the session: ${command}`,
      );
      expect(await curl(`-i ${closed.url}`)).toMatch(new RegExp(`HTTP/1.1 403 netclode: .*${command}`));
      expect(closed.requests).toEqual([]);
      const log = await client.network.log(session.id);
      expect(log[0]).toMatchObject({ host: getSetting().hostName, port: closed.port, allowed: false, count: 2 });
      expect(log).toContainEqual(expect.objectContaining({ port: tunnelled.port, allowed: true }));
      await expect
        .poll(async () => (await client.sessions.get(session.id)).activity)
        .toMatchObject({ state: "blocked", kind: "network", message: expect.stringContaining(closed.target) });
    });

    test("allow and deny apply at once, and deny ends only that host's connections", async () => {
      await client.network.allow(session.id, [closed.target]);
      const [cut, kept] = [closed.held(), api.held()];
      const outputs = [curl(`--cacert ~/ca.crt ${cut.url}`), curl(kept.url)];
      await Promise.all([cut.response, kept.response]);
      await expect
        .poll(async () => (await client.sessions.get(session.id)).activity?.message ?? "")
        .not.toContain(closed.target);

      await client.network.deny(session.id, [closed.target]);
      expect(await outputs[0]).toContain("curl: (");
      await expect.poll(() => closed.sockets.size).toBe(0);
      expect(await curl(`-i ${closed.url}`)).toContain(`403 netclode: ${closed.target} has been denied`);
      (await kept.response).end("last");
      expect(await outputs[1]).toBe("first\nlast");
    });

    test("the value is nowhere in the sandbox, in what is stored or logged, or in an answer", async () => {
      await client.terminals.start(session.id, { terminal: "shell" });
      await client.terminals.send(session.id, `curl -H "x-api-key: $API_KEY" ${api.url}/typed; env >~/variables\r`, {
        terminal: "shell",
      });
      await expect.poll(() => session.sh("cat ~/variables")).toContain(placeholder);
      expect(api.last).toMatchObject({ url: "/typed", headers: { "x-api-key": VALUE } });
      await client.snapshots.create(session.id, { name: "used" });

      // This shows that the search works. Some kernels let no process read another's memory.
      expect(await search(placeholder)).toMatch(/^environment files( memory)?$/);
      expect(await search(MARK)).toBe("");
      const stored = await getSetting().readStored();
      expect(stored).toContain("OTHER_KEY");
      const answers = await Promise.all([
        client.secrets.set("OTHER_KEY", OTHER_VALUE),
        client.secrets.list(),
        client.sessions.list(),
        client.env.list(session.id),
        client.network.get(session.id),
        client.network.log(session.id),
      ]);
      for (const form of [MARK, btoa(VALUE), btoa(OTHER_VALUE), "PRIVATE KEY"]) {
        expect(JSON.stringify(answers)).not.toContain(form);
      }
      for (const form of [MARK, btoa(VALUE), btoa(OTHER_VALUE)]) expect(stored.includes(form), form).toBe(false);
    });

    test("a fork of a snapshot has the rules, placeholders of its own, and no value", async () => {
      const fork = new SessionFiles(client, await owner.session({ fork: `${session.id}@used` }));
      expect(await client.network.get(fork.id)).toEqual(await client.network.get(session.id));
      const forkPlaceholder = await fork.sh("echo $API_KEY");
      expect(forkPlaceholder).not.toBe(placeholder);
      expect(await arrivingAs("$API_KEY", fork)).toBe(VALUE);
      expect(await arrivingAs(placeholder, fork)).toBe(placeholder);
      expect(await arrivingAs(forkPlaceholder)).toBe(forkPlaceholder);
      expect(await search(MARK, fork)).toBe("");
    });

    test("a secret belongs to one user, so not even an admin's fork gets it", async () => {
      const { admin } = getSetting();
      const admins = admin.client();
      expect(await admins.secrets.list()).not.toContainEqual(expect.objectContaining({ name: "API_KEY" }));
      await expect(admins.secrets.delete("API_KEY")).rejects.toMatchObject({ reason: "not-found" });
      await expect(admins.sessions.create({ secrets: ["API_KEY"] })).rejects.toMatchObject({ reason: "not-found" });

      const fork = new SessionFiles(admins, await admin.session({ fork: session.id }));
      expect(await admins.network.get(fork.id)).toMatchObject({ fenced: true, secrets: [] });
      expect(await fork.sh("printenv API_KEY || true")).toBe("");
      await admins.network.allow(fork.id, [api.target]);
      expect(await curl(`--cacert ~/ca.crt -H "x-api-key: ${placeholder}" ${api.url}`, fork)).toBe("ok");
      expect(api.last.headers["x-api-key"]).toBe(placeholder);
    });

    test("a pause keeps the rules, the log and the placeholder, and rules can change meanwhile", async () => {
      await client.sessions.pause(session.id);
      await client.network.deny(session.id, [tunnelled.target]);
      expect(await client.network.log(session.id)).toContainEqual(expect.objectContaining({ port: closed.port }));
      expect(await client.sessions.get(session.id)).toMatchObject({ status: "paused" });
      expect(await arrivingAs(placeholder)).toBe(VALUE);
      for (const { url } of [closed, tunnelled]) expect(await curl(`-i ${url}`)).toContain("has been denied");
    });

    test("a session without a fence refuses rules, and suggests a fork", async () => {
      const id = await owner.session({ name: "open", wait: false });
      expect(await client.network.get(id)).toEqual({ fenced: false, rules: [], secrets: [] });
      for (const change of ["allow", "deny"] as const) {
        await expect(client.network[change](id, [api.target])).rejects.toMatchObject({
          reason: "conflict",
          message: expect.stringContaining("--fork open --allow"),
        });
      }
    });
  });
}

function targetOf({ target }: TestHost) {
  return target;
}
