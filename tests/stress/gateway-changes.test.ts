// What the local gateway does when secrets, its records or its key change under a running session.
import { rmSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { connect } from "#clients/sdk/node/index.js";
import { gatewaySettings } from "../support/gateway-host.js";
import { TestHost, useTestCa } from "../support/https-hosts.js";
import { useLocalHost } from "../support/local-host.js";
import { SessionFiles } from "../support/session-files.js";

const ca = useTestCa();
const host = useLocalHost(gatewaySettings(ca));
let client: ReturnType<typeof connect>;
let session: SessionFiles;
let api: TestHost, plain: TestHost;

/** Sends what a Python expression gives to the proxy, and prints the status of each answer until the connection ends. */
const sendToProxy = (bytes: string) =>
  session.sh(`python3 - <<'END'
import re, socket
proxy, answers = socket.create_connection(("127.0.0.1", 17070)), b""
try:
    proxy.sendall((${bytes}).encode())
    while chunk := proxy.recv(65536): answers += chunk
except OSError: pass
print(*[status.decode() for status in re.findall(rb"HTTP/1.1 (\\d+)", answers)])
END`);

beforeAll(async () => {
  [api, plain] = await Promise.all([TestHost.start({ tls: ca.issue("host.netclode.internal") }), TestHost.start()]);
  client = connect({ env: host.env });
  await client.secrets.set("KEY", "real", { hosts: ["elsewhere.test"] });
  await client.sessions.create({ name: "s", secrets: ["KEY"], allow: [api.target, plain.target] });
  session = new SessionFiles(client, "s");
});

afterAll(() => {
  for (const one of [client, api, plain]) one.close();
});

test("a tunnel ends when its host gets a secret, so that the client connects again", async () => {
  const { url, response } = api.held();
  const exitCode = session.sh(`curl -sk ${url} >/dev/null || echo broken`);
  await response;
  await client.secrets.set("KEY", "real", { hosts: [api.target] });
  expect(await exitCode).toBe("broken");
});

test("a command or a job cannot bring the value in as a variable", async () => {
  const env = { KEY: "real" };
  await expect(client.exec("s", ["true"], { env })).rejects.toThrow("KEY is a secret of the session");
  await expect(client.jobs.run("s", ["true"], { env })).rejects.toThrow("KEY is a secret of the session");
});

test("many small headers are refused, and large requests cannot pile up behind a slow one", async () => {
  const head = (url: string) => String.raw`"GET ${url} HTTP/1.1\r\nHost: ${plain.target}\r\n"`;
  const close = String.raw`"Connection: close\r\n"`;
  const withHeaders = (count: number) => String.raw`${head(plain.url)} + ${close} + "a:b\r\n" * ${count} + "\r\n"`;
  expect(await sendToProxy(withHeaders(498))).toBe("200");
  expect(await sendToProxy(withHeaders(499))).toBe("400");

  const before = plain.requests.length;
  const slow = plain.on("/never", () => {});
  const large = String.raw`(${head(plain.url)} + "a: " + "b" * 50000 + "\r\n\r\n")`;
  expect(await sendToProxy(String.raw`${head(slow)} + "\r\n" + ${large} * 4`)).toBe("");
  expect(plain.requests.slice(before).filter(({ url }) => url !== "/never")).toEqual([]);
});

test("an answer without a length that a reset cuts short does not look whole", async () => {
  const url = plain.on("/cut", ({ socket }) => {
    socket.write("HTTP/1.1 200 OK\r\n\r\npart\n");
    void session.sh("until [ -s cut ]; do sleep 0.05; done").then(() => socket.resetAndDestroy());
  });
  expect(await session.sh(`curl -sN ${url} >cut || echo broken`)).toBe("broken");
});

test("after its key is lost, a secret can be set again and used", async () => {
  rmSync(join(host.home, "gateway-key"));
  await expect(client.sessions.create({ secrets: ["KEY"] })).rejects.toThrow("Set it again");
  await client.secrets.set("KEY", "newer");
  await client.sessions.resume(await client.sessions.pause("s"));
  expect(await session.sh(`curl -sS -H "x-api-key: $KEY" ${api.url}`)).toBe("ok");
  expect(api.last.headers["x-api-key"]).toBe("newer");
});

test("a lost policy does not bring back a host that was denied", async () => {
  await client.network.deny("s", [plain.target]);
  await host.server.stop();
  rmSync(join(host.home, "records/policy.json"));
  await host.server.start();
  expect(await client.network.get("s")).toMatchObject({ fenced: true, rules: [] });
  await client.sessions.resume(await client.sessions.pause("s"));
  expect(await session.sh(`curl -s ${plain.url}`)).toContain("is not allowed");
});
