// What deploy/k8s sets up, as the API server sees it. A test cluster cannot run some of it, only accept it.
import { loadAllYaml } from "@kubernetes/client-node";
import { expect, test } from "vitest";
import { EXTRA } from "../support/extra-tag.js";
import { inShell } from "./support/in-shell.js";
import { adminToken, install, render, useInstallation } from "./support/installation.js";
import { getAll, getOne, kubectl, SANDBOXES } from "./support/kubectl.js";
import { NetworkPlugin, selects } from "./support/network-plugin.js";
import { request, scratch } from "./support/scratch-backend.js";

const netclode = useInstallation();

const may = (account: string, question: string) =>
  kubectl(["auth", "can-i", `--as=system:serviceaccount:netclode:${account}`, ...question.split(" ")]).then(
    () => true,
    () => false,
  );

test.for([
  [["juicefs"], "NETCLODE_STORAGE_CLASS: netclode-juicefs"],
  [["ingress"], "secretName: netclode-tls"],
  [["ingress", "preview-ingress"], "NETCLODE_PREVIEW_DOMAIN: https://preview.example.net"],
  [["runtime-class", "privileged-sandboxes", "docker"], "NETCLODE_DOCKER: runtime-class"],
])("the API server accepts the components %s", async ([components, effect]) => {
  const manifests = await render({ components });
  expect(manifests).toContain(effect);
  await kubectl(["apply", "--dry-run=server", "--validate=strict", "--warnings-as-errors", "-f", "-"], manifests);
});

const renderObjects = async (...components: string[]) => {
  const objects = loadAllYaml(await render({ components }));
  return (kind: string) => objects.filter((object) => object.kind === kind);
};

// A test cluster lacks the definitions of these kinds, so the manifests are only read.
test("each route of the Gateway API has its listener, no time-out, and HTTP/2 for all but WebSockets", async () => {
  const all = await renderObjects("gateway-api", "preview-gateway-api");
  const protocolOf = ({ name, port }) => {
    const { ports } = all("Service").find(({ metadata }) => metadata.name === name).spec;
    return ports.find((other) => other.port === port).appProtocol;
  };
  expect(all("HTTPRoute")).toHaveLength(2);
  for (const { spec } of all("HTTPRoute")) {
    const listener = { name: spec.parentRefs[0].sectionName, hostname: spec.hostnames[0] };
    expect(all("Gateway")[0].spec.listeners).toContainEqual(expect.objectContaining(listener));
    expect(spec.rules.map(({ timeouts }) => timeouts.request)).toEqual(["0s", "0s"]);
    expect(spec.rules.map(({ backendRefs }) => protocolOf(backendRefs[0]))).toEqual([undefined, "kubernetes.io/h2c"]);
  }
});

test("on GKE, each Service behind the load balancer has a day for a stream, and no route has a time-out", async () => {
  const [ingress, gateway] = await Promise.all([
    renderObjects("ingress", "gke-ingress"),
    renderObjects("gateway-api", "preview-gateway-api", "gke-gateway-api"),
  ]);
  const { annotations } = ingress("Service").find(({ metadata }) => metadata.name === "control-plane").metadata;
  const name = JSON.parse(annotations["cloud.google.com/backend-config"]).default;
  expect(ingress("BackendConfig")).toMatchObject([{ metadata: { name }, spec: { timeoutSec: 86_400 } }]);

  const limits = new Map(gateway("GCPBackendPolicy").map(({ spec }) => [spec.targetRef.name, spec.default.timeoutSec]));
  const rules = gateway("HTTPRoute").flatMap(({ spec }) => spec.rules);
  expect(rules.map(({ timeouts, backendRefs }) => [timeouts, limits.get(backendRefs[0].name)])).toEqual(
    Array(4).fill([undefined, 86_400]),
  );
});

test("the IPv6 internet is refused until the cluster's own ranges are left out of it", async () => {
  const dryRun = (manifests: string) => kubectl(["apply", "--dry-run=server", "-f", "-"], manifests);
  const manifests = await kubectl(["kustomize", "deploy/k8s/components/ipv6-internet"]);
  await expect(dryRun(manifests)).rejects.toThrow("THE-IPV6-RANGES");
  await dryRun(manifests.replace(/THE-IPV6-RANGES\S*/, "2001:db8::/56"));
});

test("the API server accepts a sandbox with every placement setting", async ({ onTestFinished }) => {
  const place = await scratch(onTestFinished);
  const sandboxes = await place.openSandboxes({
    NETCLODE_RUNTIME_CLASS: "kata",
    NETCLODE_DOCKER: "runtime-class",
    NETCLODE_STORAGE_CLASS: "juicefs",
    NETCLODE_MOUNT_PROPAGATION: "host-to-container",
    NETCLODE_IMAGE_PULL_SECRET: "registry",
    NETCLODE_NODE_SELECTOR: '{"pool": "sandboxes"}',
    NETCLODE_TOLERATIONS: '[{"key": "sandboxes", "operator": "Exists"}]',
  });
  const { id } = await sandboxes.create(request("web"));
  expect((await getOne(place.namespace, "pvc", id)).spec.storageClassName).toBe("juicefs");
  const propagated = { name: "volume", mountPropagation: "HostToContainer" };
  expect((await getOne(place.namespace, "statefulset", id)).spec.template.spec).toMatchObject({
    runtimeClassName: "kata",
    imagePullSecrets: [{ name: "registry" }],
    nodeSelector: { pool: "sandboxes" },
    tolerations: [{ key: "sandboxes", operator: "Exists" }],
    containers: [{ securityContext: { privileged: true }, volumeMounts: [propagated, propagated, { name: "key" }] }],
  });
});

test("the network policies cover every pod, admit only the control plane, and shut out private ranges", async () => {
  const { spec } = await getOne(SANDBOXES, "networkpolicy", "sandboxes");
  expect(spec).toMatchObject({ policyTypes: ["Ingress", "Egress"] });
  const namespaceSelector = { matchLabels: { "kubernetes.io/metadata.name": "netclode" } };
  expect(spec.ingress).toEqual([
    {
      from: [{ namespaceSelector, podSelector: { matchLabels: { app: "control-plane" } } }],
      ports: [{ protocol: "TCP", port: 7070 }],
    },
  ]);
  const [dns, internet] = spec.egress;
  expect(dns.ports.map(({ port }) => port)).toEqual([53, 53]);
  expect(dns.to).toContainEqual({ ipBlock: { cidr: "169.254.169.254/32" } });
  expect(internet.to).toHaveLength(1);
  expect(internet.to[0].ipBlock.except).toEqual(
    expect.arrayContaining(["10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "169.254.0.0/16"]),
  );
  expect((await getOne(SANDBOXES, "networkpolicy", "copiers")).spec).toEqual({
    podSelector: { matchExpressions: [{ key: "netclode.dev/copier", operator: "Exists" }] },
    policyTypes: ["Ingress", "Egress"],
    ingress: spec.ingress,
  });
  expect((await getOne(SANDBOXES, "networkpolicy", "fenced-sandboxes")).spec).toMatchObject({
    policyTypes: ["Ingress", "Egress"],
    ingress: spec.ingress,
    egress: [
      { to: [{ namespaceSelector, podSelector: { matchLabels: { app: "gateway" } } }], ports: [{ port: 7080 }] },
    ],
  });

  // Policies add up, so each pod must have exactly one.
  const policies = await getAll(SANDBOXES, "networkpolicies");
  const selecting = (labels: Record<string, string>) =>
    policies.filter(({ spec }) => selects(spec.podSelector, labels)).map(({ metadata }) => metadata.name);
  expect(selecting({})).toEqual(["sandboxes"]);
  expect(selecting({ "netclode.dev/fenced": "true" })).toEqual(["fenced-sandboxes"]);
  expect(selecting({ "netclode.dev/copier": "id" })).toEqual(["copiers"]);
});

test("the control plane runs under the restricted standard, with a disruption budget and few rights", async () => {
  const level = async (name) =>
    (await getOne("default", "namespace", name)).metadata.labels["pod-security.kubernetes.io/enforce"];
  expect([await level("netclode"), await level(SANDBOXES)]).toEqual(["restricted", "baseline"]);
  await expect
    .poll(async () => (await getOne("netclode", "pdb", "control-plane")).status)
    .toMatchObject({ currentHealthy: 2, disruptionsAllowed: 1 });
  expect(await may("control-plane", `create statefulsets -n ${SANDBOXES}`)).toBe(true);
  for (const question of [
    "get secrets -n default",
    "get secrets -n netclode",
    "list nodes",
    "update storageclasses",
    `update networkpolicies/sandboxes -n ${SANDBOXES}`,
    `create pods --subresource=exec -n ${SANDBOXES}`,
    `delete pvc -n ${SANDBOXES}`,
  ]) {
    expect(await may("control-plane", question), question).toBe(false);
  }
});

test("the gateway has a disruption budget, and may read no Secret but its own key", async () => {
  await expect
    .poll(async () => (await getOne("netclode", "pdb", "gateway")).status)
    .toMatchObject({ currentHealthy: 2, disruptionsAllowed: 1 });
  expect(await may("gateway", `get secrets/gateway-key -n ${SANDBOXES}`)).toBe(true);
  for (const question of [
    "get secrets/master-key",
    "list secrets",
    "watch secrets",
    "update secrets/gateway-key",
    "create configmaps",
    "create pods",
    "update pods",
  ]) {
    expect(await may("gateway", `${question} -n ${SANDBOXES}`), question).toBe(false);
  }
  expect(await may("gateway", "get secrets -n netclode")).toBe(false);
});

test(
  "a bad setting stops a new replica with its name, while the old ones go on serving",
  EXTRA,
  async ({ onTestFinished }) => {
    onTestFinished(() => install());
    await kubectl(["apply", "-f", "-"], await render({ components: ["docker"] }));
    await expect
      .poll(() => kubectl(["-n", "netclode", "logs", "-l", "app=control-plane"]))
      .toMatch(/"fatal".*needs NETCLODE_RUNTIME_CLASS/);
    expect(await netclode.admin.sessions.list()).toEqual([]);
  },
);

test("uninstalling keeps the homes, the master key and the tokens, and running shells carry on", async ({
  onTestFinished,
}) => {
  const plugin = new NetworkPlugin();
  onTestFinished(() => plugin.stop());
  await plugin.start();
  const [session, fenced] = await Promise.all(
    [{}, { allow: ["none"] }].map((fence) => netclode.admin.sessions.create(fence)),
  );
  await inShell(netclode.admin, session, "echo safe >file; setsid sleep 1000 >/dev/null 2>&1 & sleep 0.2");
  await expect(kubectl(["delete", "namespace", SANDBOXES, "--dry-run=server"])).rejects.toThrow(
    /holds every session's home/,
  );
  await kubectl(["delete", "-k", "deploy/k8s/base", "--ignore-not-found"]);
  await install();
  expect(await adminToken()).toBe(netclode.token);
  const client = netclode.connect({
    url: `http://${(await getOne("netclode", "service", "control-plane")).spec.clusterIP}:8080`,
  });
  expect(await inShell(client, session.name, "cat file; pgrep -c sleep")).toBe("safe\n1");
  // The gateway's Service has a new address. Only the gateway can give this refusal.
  await expect
    .poll(async () => (await client.exec(fenced, ["curl", "-sm", "2", "http://closed.test"])).stdout)
    .toContain("is not allowed in this session");
});
