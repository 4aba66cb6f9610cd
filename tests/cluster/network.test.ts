// The fence and the gateway on a cluster. The tests run in order, since the later ones change the installation.
import { once } from "node:events";
import { connect as connectTls } from "node:tls";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { GatewayKey } from "#lib/gateway/gateway-key.js";
import { GATEWAY_PORTS } from "#lib/gateway/names.js";
import { pskClientOptions } from "#lib/rpc/node/psk.js";
import { networkSuite } from "../suites/network.js";
import { EXTRA } from "../support/extra-tag.js";
import { TestHost, useTestCa } from "../support/https-hosts.js";
import { SessionFiles } from "../support/session-files.js";
import { until } from "../support/until.js";
import { install, ownAddress, useInstallation, type Variant } from "./support/installation.js";
import { apply, getAll, getOne, IS_LAB, kubectl, SANDBOXES } from "./support/kubectl.js";
import { NetworkPlugin } from "./support/network-plugin.js";
import { DEB } from "./support/packages.js";

const VALUE = "the-real-value";

const netclode = useInstallation();
const ca = useTestCa();
const plugin = new NetworkPlugin();
let address: string;
let variant: Variant;
/** The host of the secret KEY, one for plain HTTP, and one that no rule allows. */
let api: TestHost, plain: TestHost, closed: TestHost;
/** It came from the warm pool, and has KEY. */
let fenced: SessionFiles;
/** It tries to get out whenever it starts. */
let restless: SessionFiles;

const gateways = () => getAll("netclode", "pods", "app=gateway");
const gatewaysRolledOut = () => kubectl(["-n", "netclode", "rollout", "status", "deployment/gateway"]);
const podOf = (id: string) => getOne(SANDBOXES, "pod", `${id}-0`);
const sessionNames = async () => (await netclode.admin.sessions.list()).map(({ name }) => name);
const create = async (options = {}) =>
  new SessionFiles(netclode.admin, (await netclode.admin.sessions.create(options)).id);

/** Whenever the session starts, a package's script and on-start each try to reach `closed` past the gateway. */
function escapeAtEachStart(session: SessionFiles) {
  const attempt = (path: string) => `curl -sm 2 --noproxy "*" ${closed.url}/${path} || true`;
  return session.sh(`${DEB}; cd /tmp
    deb restless 1 '' '[ -z "$NETCLODE_RESTORING" ] || ${attempt("package")}'; sudo dpkg -i restless_1.deb
    cd ~/.netclode; printf '#!/bin/sh\n%s\n' '${attempt("on-start")}; touch /tmp/started' >on-start; chmod +x on-start`);
}

async function expectIsFenced(session: SessionFiles) {
  const { clusterIP } = (await getOne("netclode", "service", "control-plane")).spec;
  const [gateway] = await gateways();
  const resolver = await kubectl(["-n", "netclode", "exec", gateway.metadata.name, "--", "cat", "/etc/resolv.conf"]);
  const attempts = [
    `curl -sm 1 --noproxy '*' ${closed.url}`,
    `curl -sm 1 --noproxy '*' ${clusterIP}:8080/healthz`,
    `dig +time=1 +tries=1 @${/nameserver (\S+)/.exec(resolver)[1]} control-plane.netclode.svc.cluster.local`,
    "getent hosts control-plane.netclode.svc.cluster.local",
  ];
  const script = attempts.map((attempt) => `(! ${attempt} >/dev/null 2>&1 || echo "${attempt}") &`).join("\n");
  expect(await session.sh(`${script}\nwait; curl -sSH "x-key: $KEY" ${api.url}/${session.id}`)).toBe("ok");
  expect(api.requests.findLast(({ url }) => url === `/${session.id}`).headers["x-key"]).toBe(VALUE);
  expect(closed.requests).toEqual([]);
}

beforeAll(async () => {
  address = await ownAddress();
  variant = { gatewayCa: ca.pem, gatewaySettings: { NETCLODE_GATEWAY_RANGES: address } };
  await install(variant);
  const start = (tls = undefined) => TestHost.start({ address, name: address, tls });
  [api, plain, closed] = await Promise.all([start(ca.issue(address)), start(), start()]);
  await plugin.start();
  await gatewaysRolledOut();
  await until(async () => (await gateways()).length === 2);
  await netclode.admin.secrets.set("KEY", VALUE, { hosts: [api.target] });
});

afterAll(async () => {
  plugin.stop();
  for (const host of [api, plain, closed]) host?.close();
  await netclode.admin.secrets.delete("KEY");
});

test("a pod from the warm pool is fenced before anything is cloned into it", async () => {
  const { sessions } = netclode.admin;
  const pool = () => getAll(SANDBOXES, "statefulsets", "netclode.dev/phase=pool");
  await expect.poll(async () => (await pool()).map(({ status }) => status.readyReplicas)).toEqual([1, 1]);
  const pods = (await getAll(SANDBOXES, "pods")).map(({ metadata }) => metadata.uid);
  const { id } = await plugin.lagDuring(async () => {
    const fence = { allow: [plain.target], secrets: ["KEY"] };
    const session = await sessions.create({ ...fence, repos: [`${plain.url}/repo.git`], wait: false });
    await expect.poll(async () => (await podOf(session.id)).metadata.labels).toHaveProperty(["netclode.dev/fenced"]);
    if (!IS_LAB) return session;
    // A check takes over a second. By the time that this has failed, one has found the pod open.
    await expect(sessions.resume(session, { signal: AbortSignal.timeout(2_500) })).rejects.toThrow();
    expect(await sessions.get(session)).toMatchObject({ status: "starting", statusReason: "Fencing the network" });
    expect(plain.requests).toEqual([]);
    return session;
  });
  expect((await sessions.resume(id)).statusReason).not.toContain("not enforced");
  expect(plain.last.url).toContain("/repo.git");
  expect(pods).toContain((await podOf(id)).metadata.uid);
  fenced = new SessionFiles(netclode.admin, id);
  await expectIsFenced(fenced);
});

describe.concurrent("in a fenced session", () => {
  test("sudo apt works over HTTP, and over HTTPS with a secret", async () => {
    for (const [host, name] of [
      [plain, "open-tool"],
      [api, "private-tool"],
    ] as const) {
      const made = await fenced.sh(`${DEB}; cd $(mktemp -d); deb ${name} 1
        dpkg-scanpackages . | base64 -w0; echo; base64 -w0 *.deb`);
      const [index, deb] = made.split("\n").map((text) => Buffer.from(text, "base64"));
      host.on("/apt/", ({ url, headers }, response) => {
        const body = { Packages: index, [`${name}_1.deb`]: deb }[url.split("/").at(-1)];
        const isAllowed = host === plain || headers.authorization === `Basic ${btoa(`me:${VALUE}`)}`;
        if (isAllowed) response.writeHead(body ? 200 : 404).end(body);
        else response.writeHead(401).end();
      });
    }
    await fenced.sh(`printf 'deb [trusted=yes] %s/apt ./\n' ${plain.url} https://me:$KEY@${api.target} >/tmp/test.list
      apt="sudo apt-get -y -o Dir::Etc::SourceList=/tmp/test.list -o Dir::Etc::SourceParts=-"
      $apt update; $apt install open-tool private-tool`);
    expect(await fenced.sh("open-tool; private-tool")).toBe("open-tool 1\nprivate-tool 1");
  });

  test("the system trusts the gateway, also once its store has been made anew", EXTRA, async () => {
    const curl = `env -i curl -sS --proxy "$HTTPS_PROXY" ${api.url}`;
    expect(await fenced.sh(`${curl}; sudo update-ca-certificates >/dev/null 2>&1; ${curl}`)).toBe("okok");
  });

  test("there is no host machine, and an address outside the operator's ranges is refused", async () => {
    const { network } = netclode.admin;
    await expect(network.allow(fenced.id, ["host.netclode.internal:80"])).rejects.toThrow(/local sessions/i);
    expect(await fenced.sh("curl -s http://host.netclode.internal")).toMatch(/^netclode: /);
    const inCluster = "control-plane.netclode.svc.cluster.local:8080";
    await network.allow(fenced.id, [inCluster]);
    expect(await fenced.sh(`curl -s http://${inCluster}/healthz`)).toContain("NETCLODE_GATEWAY_RANGES");
  });

  test("each replica has probes and metrics, knows a session only by its key, and adds to its log", async () => {
    const key = new GatewayKey(atob((await getOne(SANDBOXES, "secret", "gateway-key")).data.key), "");
    const ask = async (host: string, sessionKey: Buffer) => {
      const socket = connectTls({ host, port: GATEWAY_PORTS.sessions, ...pskClientOptions(fenced.id, sessionKey) });
      socket.write("GET http://counted.test/ HTTP/1.1\r\nhost: counted.test\r\n\r\n");
      return String(await once(socket, "data").finally(() => socket.destroy()));
    };
    for (const { status } of await gateways()) {
      await expect(ask(status.podIP, key.forSession("another"))).rejects.toThrow(/SSL/);
      expect(await ask(status.podIP, key.forSession(fenced.id))).toContain("403");
      const read = async (path: string) => (await fetch(`http://${status.podIP}:9090${path}`)).text();
      expect([await read("/healthz"), await read("/readyz")]).toEqual(["ok\n", "ok\n"]);
      expect(await read("/metrics")).toMatch(/^netclode_gateway_events_total\{event="refused"\} [1-9]/m);
    }
    const log = await netclode.admin.network.log(fenced.id);
    expect(log).toContainEqual(expect.objectContaining({ host: "counted.test", count: 2 }));
  });
});

describe.concurrent("at each start", () => {
  test("a pod that replaces one from the pool is fenced from its start, and so is a fork's", async ({ expect }) => {
    restless = await create({ allow: ["none"], secrets: ["KEY"] });
    await escapeAtEachStart(restless);
    await kubectl(["-n", SANDBOXES, "delete", "pod", `${restless.id}-0`]);
    const fork = await create({ fork: restless.id });
    for (const session of [restless, fork]) {
      await expect.poll(() => session.sh("ls /tmp/started; restless")).toContain("restless 1");
      await expectIsFenced(session);
    }

    const records = async () => kubectl(["-n", SANDBOXES, "get", "configmaps", "-o", "name"]);
    expect(await records()).toMatch(new RegExp(`policy-${fork.id}.*visits-${fork.id}`, "s"));
    await netclode.admin.sessions.delete(fork.id);
    await expect.poll(records).not.toContain(fork.id);
  });

  test("a fence that lets DNS out is refused, until that is mended", EXTRA, async ({ expect, onTestFinished }) => {
    const { sessions } = netclode.admin;
    const session = await sessions.pause(await sessions.create({ allow: ["none"], wait: false }));
    const { spec } = await getOne(SANDBOXES, "networkpolicy", "sandboxes");
    const mend = () => kubectl(["-n", SANDBOXES, "delete", "networkpolicy", "test-old", "--ignore-not-found"]);
    onTestFinished(mend);
    // The first release's policy selected fenced pods too.
    await apply({
      apiVersion: "networking.k8s.io/v1",
      kind: "NetworkPolicy",
      metadata: { name: "test-old", namespace: SANDBOXES },
      spec: { ...spec, podSelector: { matchLabels: { "netclode.dev/session": session.id } } },
    });
    await expect(sessions.resume(session)).rejects.toThrow(/cluster's DNS.*deploy\/k8s\/sandboxes/);
    await expect(netclode.admin.exec(session, ["true"])).rejects.toMatchObject({ reason: "session-failed" });
    await mend();
    await expect.poll(() => sessions.get(session)).toMatchObject({ status: "ready", statusReason: "" });
    await sessions.delete(session);
  });
});

networkSuite(() => ({
  admin: netclode.remote,
  address,
  hostName: address,
  ca,
  readStored,
}));

async function readStored() {
  const secrets = await getAll(SANDBOXES, "secrets");
  const parts = await Promise.all([
    kubectl(["get", "statefulsets,deployments,pods,configmaps,events", "--all-namespaces", "-o", "json"]),
    kubectl(["-n", "netclode", "logs", "--tail=-1", "-l", "app"]),
    // A pod that is starting or ending has no log.
    ...(await getAll(SANDBOXES, "pods")).map(({ metadata }) =>
      kubectl(["-n", SANDBOXES, "logs", metadata.name]).catch(() => ""),
    ),
  ]);
  return [...parts, ...secrets.flatMap(({ data }) => Object.values(data).map(atob))].join("\n");
}

test.runIf(IS_LAB)("where no policy is enforced, nothing of the user's runs, and no session is left", async () => {
  const { sessions } = netclode.admin;
  plugin.stop();
  const before = await sessionNames();
  const attempts = [
    sessions.create({ allow: [closed.target], secrets: ["KEY"], repos: [`${closed.url}/repo.git`] }),
    sessions.create({ fork: restless.id }),
  ];
  const cause = /does not enforce the NetworkPolicy.*NETCLODE_UNENFORCED_FENCE=allow/;
  await Promise.all(attempts.map((attempt) => expect(attempt).rejects.toThrow(cause)));
  expect(closed.requests).toEqual([]);
  await expect.poll(sessionNames).toEqual(before);
});

test("streams outlive a rollout of the gateway and the control plane, and a deny reaches a draining replica", async () => {
  const [kept, cut] = [api.held(), plain.held()];
  const outputs = [kept, cut].map(({ url }, n) => `setsid curl -sSN ${url} >/tmp/stream${n} 2>&1 </dev/null &`);
  await fenced.sh(outputs.join("\n"));
  await Promise.all([kept.response, cut.response]);
  const old = (await gateways()).map(({ metadata }) => metadata.name);
  const draining = async () => (await gateways()).filter(({ metadata }) => old.includes(metadata.name));

  const gatewaySettings = { ...variant.gatewaySettings, NETCLODE_GATEWAY_DRAIN: "5m" };
  await install({ ...variant, gatewaySettings, settings: { NETCLODE_UNENFORCED_FENCE: "allow" } });
  await gatewaysRolledOut();
  const readiness = async ({ status }) => (await fetch(`http://${status.podIP}:9090/readyz`)).status;
  await expect.poll(async () => new Set(await Promise.all((await draining()).map(readiness)))).toEqual(new Set([503]));
  expect(await fenced.sh(`curl -sS ${api.url}`)).toBe("ok");

  await netclode.admin.network.deny(fenced.id, [plain.target]);
  await expect.poll(() => fenced.sh("cat /tmp/stream1")).toMatch(/^first\ncurl: \(/);
  (await kept.response).end("last");
  await expect.poll(() => fenced.sh("cat /tmp/stream0")).toBe("first\nlast");
  await expect.poll(draining).toEqual([]);
});

test.runIf(IS_LAB)(
  "with the operator's override a session works, and says that its rules are not enforced",
  async () => {
    const session = await create({ fork: restless.id });
    expect(await netclode.admin.sessions.get(session.id)).toMatchObject({
      status: "ready",
      statusReason: expect.stringContaining("Its network rules are not enforced"),
    });
    expect(await session.sh(`curl -sSH "x-key: $KEY" ${api.url}`)).toBe("ok");
    expect(api.last.headers["x-key"]).toBe(VALUE);
    // This also shows that the earlier tests would have seen these attempts.
    await expect.poll(() => closed.requests.map(({ url }) => url)).toEqual(["/package", "/on-start"]);
  },
);

test("with no gateway running, a fenced session is refused with the cause", async () => {
  const scale = (count: number) => kubectl(["-n", "netclode", "scale", "deployment/gateway", `--replicas=${count}`]);
  onTestFinished(() => scale(2));
  await scale(0);
  await expect.poll(gateways).toEqual([]);
  await expect(create({ name: "stranded", allow: ["none"] })).rejects.toThrow(/none answers.*Deployment "gateway"/);
  expect(await sessionNames()).not.toContain("stranded");
});
