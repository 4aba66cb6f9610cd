// Which hosts a local gateway reaches and how: spellings, private addresses, its own proxy, and package indexes.
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { connect as connectTcp } from "node:net";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { connect } from "#clients/sdk/node/index.js";
import { scratchFolder } from "../suites/cp.js";
import { gatewaySettings, Wire } from "../support/gateway-host.js";
import { type Handler, TestHost, useTestCa } from "../support/https-hosts.js";
import { useLocalHost } from "../support/local-host.js";
import { SessionFiles } from "../support/session-files.js";

const VALUE = "npm_madeUpValue";
const PROXY_LOGIN = "me:p@ss word";

const ca = useTestCa();
const api = await TestHost.start({
  tls: ca.issue("host.netclode.internal", "api.example.test", "localhost", "127.0.0.1"),
});
const plain = await TestHost.start();
/** The gateway's own proxy. It answers plain requests itself, and leads every tunnel to `api`. */
const proxy = await TestHost.start();
const tunnels: string[] = [];
proxy.server.on("connect", ({ url, headers }, socket) => {
  tunnels.push(url);
  socket.on("error", () => {});
  if (headers["proxy-authorization"] !== `Basic ${btoa(PROXY_LOGIN)}` || url.startsWith("barred.")) {
    socket.end("HTTP/1.1 407 Who are you\r\n\r\n");
    return;
  }
  socket.write("HTTP/1.1 200 OK\r\n\r\n");
  socket.pipe(connectTcp(api.port, "127.0.0.1").on("error", () => {})).pipe(socket);
});

const host = useLocalHost(gatewaySettings(ca));
let client: ReturnType<typeof connect>;
let session: SessionFiles;

beforeAll(async () => {
  client = connect({ env: host.env });
  await client.secrets.set("KEY", VALUE, { hosts: [api.target, "api.example.test", `127.0.0.1:${api.port}`] });
  const { id } = await client.sessions.create({ secrets: ["KEY"], allow: [`*:${plain.port}`] });
  session = new SessionFiles(client, id);
});

afterAll(() => {
  client.close();
  for (const one of [api, plain, proxy]) one.close();
});

const statusOf = (target: string) => Wire.toGateway(host, session.id).connect(target);
const curl = (args: string) => session.sh(`curl -sS --noproxy '' -H "x-key: $KEY" ${args} 2>&1 || true`);
const LOOPBACK_SPELLINGS = ["127.0.0.1", "127.0.0.1.", "2130706433", "0x7f.1", "0177.0.0.1", "127.1"];

describe("with no settings", () => {
  test("a name in another letter case, or with a final dot, is the same host", async () => {
    for (const name of ["HOST.Netclode.Internal", "host.netclode.internal."]) {
      expect(await curl(`https://${name}:${api.port}/${name}`)).toBe("ok");
      expect(api.last).toMatchObject({ url: `/${name}`, headers: { "x-key": VALUE } });
    }
    expect(await client.network.log(session.id)).toMatchObject([{ host: "host.netclode.internal", count: 2 }]);
  });

  test("a star reaches neither a private address, however it is named, nor the host machine", async () => {
    for (const name of [...LOOPBACK_SPELLINGS, "localhost", "LOCALHOST.", "[::ffff:127.0.0.1]", "[::ffff:7f00:1]"]) {
      expect(await statusOf(`${name}:${plain.port}`), name).toMatch(/ 403 .*not a public address.*GATEWAY_RANGES/);
    }
    expect(await curl(`http://localhost:${plain.port}`)).toMatch(/localhost leads to .* not a public address/);
    expect(await statusOf(plain.target)).toMatch(/ 403 .* is not allowed/);
    expect(await statusOf(`127.0.0.1:${api.port}`), "a secret's host").toMatch(/ 403 .*not a public address/);
    expect(plain.sockets.size + plain.requests.length).toBe(0);
  });

  /** Serves `body` to those who send this Authorization. */
  const guarded =
    (authorization: string, type: string, body: string | Buffer): Handler =>
    ({ headers }, response) => {
      if (headers.authorization === authorization) response.writeHead(200, { "content-type": type }).end(body);
      else response.writeHead(401, { "www-authenticate": "Basic" }).end();
    };

  test("npm installs from a private registry", async () => {
    const { path, sh } = scratchFolder();
    sh(`mkdir package; echo '{"name": "tool", "version": "1.0.0"}' >package/package.json
      echo 'console.log("from npm")' >package/index.js; tar -czf tool.tgz package`);
    const serve = (type: string, body: string | Buffer) => guarded(`Bearer ${VALUE}`, type, body);
    const tarball = api.on("/npm/tool.tgz", serve("application/gzip", readFileSync(join(path, "tool.tgz"))));
    const versions = { "1.0.0": { name: "tool", version: "1.0.0", dist: { tarball } } };
    api.on("/npm/tool", serve("application/json", JSON.stringify({ name: "tool", versions })));
    const output = await session.sh(`mkdir app; cd app; echo {} >package.json
      printf '%s\\n' registry=${api.url}/npm/ '//${api.target}/npm/:_authToken=\${KEY}' >.npmrc
      npm install --no-audit --no-update-notifier tool >&2; node -e 'require("tool")'`);
    expect(output).toBe("from npm");
  });

  test("pip installs from a private index", async () => {
    const { path, sh } = scratchFolder();
    const wheel = "tool-1.0-py3-none-any.whl";
    sh(`mkdir tool-1.0.dist-info; echo 'print("from pip")' >tool.py; cd tool-1.0.dist-info; touch RECORD
      printf 'Metadata-Version: 2.1\\nName: tool\\nVersion: 1.0\\n' >METADATA
      printf 'Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\nTag: py3-none-any\\n' >WHEEL`);
    execFileSync("python3", ["-m", "zipfile", "-c", wheel, "tool.py", "tool-1.0.dist-info"], { cwd: path });
    const serve = (type: string, body: string | Buffer) => guarded(`Basic ${btoa(`__token__:${VALUE}`)}`, type, body);
    const url = api.on(`/pip/${wheel}`, serve("application/zip", readFileSync(join(path, wheel))));
    api.on("/pip/tool/", serve("text/html", `<!DOCTYPE html><a href="${url}">${wheel}</a>`));
    const output = await session.sh(`export PIP_CONFIG_FILE=/dev/null PIP_DISABLE_PIP_VERSION_CHECK=1
      pip3 install --target site --index-url "https://__token__:$KEY@${api.target}/pip/" tool >&2
      cd site; python3 -c 'import tool'`);
    expect(output).toBe("from pip");
  });
});

describe("with listed ranges and a proxy, which a restart of the server passes on", () => {
  beforeAll(async () => {
    const url = `http://me:${encodeURIComponent("p@ss word")}@127.0.0.1:${proxy.port}`;
    const settings = { HTTPS_PROXY: url, http_proxy: url, NO_PROXY: "localhost,127.0.0.1" };
    await host.server.stop();
    await host.with({ ...settings, NETCLODE_GATEWAY_RANGES: "127.0.0.0/8, ::1" }).ok("server", "start");
    client.close();
    client = connect({ env: host.env });
    session = new SessionFiles(client, session.id);
    await client.network.allow(session.id, ["*.example.test"]);
  });

  test("a listed address is reached, and NO_PROXY and the host machine go past the proxy", async () => {
    expect(await curl(`http://localhost:${plain.port}/direct`)).toBe("ok");
    expect(plain.last.url).toBe("/direct");
    for (const url of [`https://127.0.0.1:${api.port}`, api.url]) {
      expect(await curl(url)).toBe("ok");
      expect(api.requests.pop().headers["x-key"]).toBe(VALUE);
    }
    expect([...tunnels, ...proxy.requests]).toEqual([]);
  });

  test("a denied address stays denied in every spelling", async () => {
    await client.network.deny(session.id, ["127.0.0.1"]);
    for (const name of [...LOOPBACK_SPELLINGS, "[::ffff:127.0.0.1]"]) {
      expect(await statusOf(`${name}:${plain.port}`), name).toMatch(/ 403 .* has been denied/);
    }
  });

  test("tunnels, secrets' hosts and plain requests go through the proxy, which alone gets its password", async () => {
    expect(await curl("https://api.example.test/proxied")).toBe("ok");
    expect(api.last).toMatchObject({ url: "/proxied", headers: { "x-key": VALUE } });
    expect(api.last.headers).not.toHaveProperty("proxy-authorization");
    expect(await statusOf("deep.www.example.test:443")).toContain(" 200 ");
    expect(tunnels).toEqual(["api.example.test:443", "deep.www.example.test:443"]);

    expect(await curl("--proxy-user own:login http://api.example.test/page?a=b")).toBe("ok");
    expect(proxy.last).toMatchObject({
      url: "http://api.example.test:80/page?a=b",
      headers: { "proxy-authorization": `Basic ${btoa(PROXY_LOGIN)}`, "x-key": expect.stringContaining("netclode") },
    });
    expect(await session.sh("env")).not.toContain(`:${proxy.port}`);
  });

  test("the proxy's refusal is passed on as the proxy's", async () => {
    expect(await statusOf("barred.example.test:443")).toMatch(/ 502 .*the gateway's own proxy answered 407/);
  });

  test("*.example.test allows only names below it, on the web's ports", async () => {
    const before = tunnels.length;
    for (const target of [
      "badexample.test:443",
      "example.test:443",
      "www.example.test.elsewhere.test:443",
      "www.example.test:22",
    ]) {
      expect(await statusOf(target), target).toMatch(/ 403 .* is not allowed/);
    }
    expect(tunnels).toHaveLength(before);
  });
});
