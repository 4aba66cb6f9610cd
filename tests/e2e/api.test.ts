// The API as other programs and operators see it.
import { execFile, execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { createWritableIterable } from "@connectrpc/connect/protocol";
import { expect, test } from "vitest";
import { TerminalService } from "#proto/netclode/v1/terminal_pb.js";
import { ownLocalHost, useLocalHost } from "../support/local-host.js";
import { PROTOCOLS, rawApi } from "../support/raw-api.js";

const host = useLocalHost({ NETCLODE_METRICS_LISTEN: "127.0.0.1:0" });
const logLines = () =>
  host
    .log()
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));

test.each(PROTOCOLS)(
  "the stock library attaches over %s, and the exit sequence comes just before the exit frame",
  async (protocol) => {
    const session = await host.session();
    const requests = createWritableIterable();
    const responses = rawApi(host.url, host.adminToken, protocol).client(TerminalService).attach(requests);
    const sent = requests
      .write({ session, frame: { case: "open", value: {} } })
      .then(() =>
        requests.write({ frame: { case: "input", value: { data: Buffer.from("echo $((6*7)); exit 3\r") } } }),
      );
    let output = "";
    const others = [];
    for await (const { frame } of responses) {
      if (frame.case === "output") output += Buffer.from(frame.value.data);
      else if (frame.case !== "heartbeat") others.push(frame.case === "exit" ? frame.value.code : frame.case);
      if (frame.case === "exit") await sent.then(() => requests.close());
    }
    expect(others).toEqual(["opened", 3]);
    expect(output).toMatch(/42\r\n.*\x1b\]9999;pty-exit;3\x07$/s);
  },
);

test("attaching, detaching, exiting and failing are logged with the session, and never with what was typed", async () => {
  const session = await host.session();
  const first = await host.shell([session]);
  await first.run("echo confidential");
  await first.detach();
  const second = await host.shell([session]);
  second.type("exit 4\r");
  await second.exited;
  expect(await host.onTerminal(["shell", session, "--terminal", "a/b"]).exited).toBe(255);

  await expect
    .poll(() => logLines().filter((line) => line.session === session && line.msg.includes("terminal")))
    .toMatchObject([
      { msg: "terminal attached", user: "admin", terminal: "main" },
      { msg: "terminal detached" },
      { msg: "terminal attached" },
      { msg: "terminal exited", code: 4 },
      { msg: "terminal attach failed", reason: expect.stringContaining("cannot be a terminal's name") },
    ]);
  const agentLog = readFileSync(join(host.home, "sessions", session, "agent.log"), "utf8");
  expect(agentLog).toContain(`"session":"${session}"`);
  expect(host.log() + agentLog).not.toContain("confidential");
});

test("buf curl finds a method by reflection and calls it", async () => {
  const header = `Authorization: Bearer ${host.adminToken}`;
  const flags = ["--http2-prior-knowledge", "-H", header, "--reflect-header", "*"];
  const buf = async (...args) => (await promisify(execFile)("npx", ["buf", "curl", ...flags, ...args])).stdout;
  expect(await buf("--list-methods", host.url)).toContain("netclode.v1.TerminalService/Attach");
  expect(JSON.parse(await buf(`${host.url}/netclode.v1.TokenService/GetCaller`)).token.user).toBe("admin");
});

test("health is served without a token, and metrics only on their own port", async () => {
  await host.session();
  for (const path of ["/healthz", "/readyz"]) expect((await fetch(host.url + path)).status).toBe(200);
  expect(await (await fetch(`${host.url}/metrics`)).text()).not.toContain("netclode_sessions");
  const metrics = await (await fetch(`http://127.0.0.1:${logLines()[0].metricsPort}/metrics`)).text();
  expect(metrics).toContain('netclode_sessions{status="ready"} 1');
  expect(metrics).toMatch(/netclode_calls_total\{method="CreateSession",outcome="ok"\} [1-9]/);
});

test("with a certificate the port speaks TLS, and a client that does not trust it is told why", async () => {
  const own = ownLocalHost();
  const [cert, key] = ["cert.pem", "key.pem"].map((name) => join(own.home, name));
  const request =
    "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1";
  execFileSync("openssl", [...request.split(" "), "-out", cert, "-keyout", key], { stdio: "ignore" });
  await own.with({ NETCLODE_TLS_CERT_FILE: cert, NETCLODE_TLS_KEY_FILE: key }).ok("server", "start");
  expect(own.url).toMatch(/^https:/);
  expect(await own.remote().run(["ls"])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("self-signed certificate"),
  });
  const shell = await own.remote().with({ NODE_EXTRA_CA_CERTS: cert }).shell([]);
  expect(await shell.run("echo secure")).toBe("secure");
});
