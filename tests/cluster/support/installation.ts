// Installs deploy/k8s as an operator would, and connects to it.
import { once } from "node:events";
import { mkdtempSync } from "node:fs";
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { connect as connectTcp } from "node:net";
import { tmpdir } from "node:os";
import { join, relative, resolve } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { afterAll, beforeAll } from "vitest";
import { type Client, connect } from "#clients/sdk/node/index.js";
import { signOnSettings } from "../../support/sign-on-settings.js";
import { until } from "../../support/until.js";
import { User } from "../../support/user.js";
import { CONTEXT, getAll, getOne, kubectl, SANDBOXES } from "./kubectl.js";

const PATIENTLY = { timeout: 90_000, interval: 250 };

export interface Variant {
  overlay?: string;
  components?: string[];
  settings?: Record<string, string>;
  gatewaySettings?: Record<string, string>;
  /** In PEM, for the component gateway-ca. */
  gatewayCa?: string;
  /** For the component oidc. */
  oidcSecret?: string;
}

/** teams.test.ts makes the Service of this issuer lead to a provider in its own process. */
const { NETCLODE_OIDC_CLIENT_SECRET: clientSecret, ...signOn } = signOnSettings(
  "http://identity-provider",
  "http://netclode.test",
);

/** Each change of settings costs a rollout, so several files share each of these. */
export const FOR_A_TEAM: Variant = {
  oidcSecret: clientSecret,
  settings: {
    ...signOn,
    NETCLODE_OIDC_ALLOW_HTTP: "on",
    NETCLODE_IMAGES: "same=localhost/netclode-agent:dev,missing=localhost/netclode-missing:1",
    NETCLODE_MAX_SESSIONS_PER_USER: "3",
    NETCLODE_NOTIFICATION_RANGES: "10.0.0.0/8,172.16.0.0/12,192.168.0.0/16",
  },
};
export const FOR_FAULTS: Variant = { settings: { NETCLODE_POOL_SIZE: "0", NETCLODE_SCRATCH_DISK: "64Mi" } };

/** The manifests of an overlay, with components and settings added. */
export async function render(variant: Variant = {}) {
  const { overlay = "lab", components = [], settings = {}, gatewaySettings = {}, gatewayCa, oidcSecret } = variant;
  const folder = await mkdtemp(join(tmpdir(), "netclode-overlay-"));
  const pathTo = (part: string) => relative(folder, resolve("deploy/k8s", part));
  const configMap = (name: string, behavior: string, values: Record<string, string>) => {
    const literals = Object.entries(values).map(([key, value]) => `${key}=${value}`);
    return { name, namespace: "netclode", behavior, literals };
  };
  const kustomization = {
    resources: [pathTo(`overlays/${overlay}`)],
    components: components.map((name) => pathTo(`components/${name}`)),
    configMapGenerator: [
      configMap("settings", "merge", settings),
      configMap("gateway-settings", "merge", gatewaySettings),
    ],
  };
  if (gatewayCa) {
    kustomization.components.push(pathTo("components/gateway-ca"));
    kustomization.configMapGenerator.push(configMap("gateway-ca", "create", { "ca.crt": gatewayCa }));
  }
  if (oidcSecret) {
    kustomization.components.push(pathTo("components/oidc"));
    kustomization.secretGenerator = [
      { name: "oidc", namespace: "netclode", literals: [`client-secret=${oidcSecret}`] },
    ];
  }
  await writeFile(join(folder, "kustomization.yaml"), JSON.stringify(kustomization));
  return kubectl(["kustomize", folder]).finally(() => rm(folder, { recursive: true }));
}

/** What this process has installed last. It lasts from file to file. */
let installed: Variant | undefined;

export async function install(variant: Variant = {}) {
  installed = undefined;
  await kubectl(["apply", "-f", "-"], await render(variant));
  await rolledOut();
  installed = variant;
}

/** Waits until the old replicas have gone too. */
export async function rolledOut() {
  await kubectl(["-n", "netclode", "rollout", "status", "deployment/control-plane", "--timeout=180s"]);
  await until(async () => (await replicas()).length === 2, PATIENTLY);
}

export async function replicas() {
  const pods = await getAll("netclode", "pods", "app=control-plane");
  return pods.map(({ metadata, status }) => ({
    name: metadata.name,
    host: status.podIP,
    url: `http://${status.podIP}:8080`,
  }));
}

/** The address from which this process reaches pods, and so the one at which they reach it. */
export async function ownAddress() {
  const socket = connectTcp(8080, (await replicas())[0].host);
  await once(socket, "connect");
  const { localAddress } = socket;
  socket.destroy();
  return localAddress;
}

export async function adminToken() {
  return atob((await getOne(SANDBOXES, "secret", "admin-token")).data.token);
}

/**
 * Installs the variant for this file's tests, and deletes every session after them. To apply the same one again would
 * take seconds, so a test that changes the installation must put it back.
 */
export function useInstallation(variant: Variant = {}) {
  const clients: Client[] = [];
  const home = mkdtempSync(join(tmpdir(), "netclode-cluster-"));
  const installation = {
    /** The Service's own address. */
    url: "",
    token: "",
    /** The SDK, through the Service. */
    admin: undefined as Client,
    /** The CLI, logged in with --context. */
    operator: undefined as User,
    /** The CLI, through the Service. That saves starting two kubectls for each command. */
    remote: undefined as User,
    connect(options: { url?: string; token?: string } = {}) {
      const client = connect({ url: installation.url, token: installation.token, ...options });
      clients.push(client);
      return client;
    },
  };
  beforeAll(async () => {
    await (isDeepStrictEqual(variant, installed) ? rolledOut() : install(variant));
    installation.url = `http://${(await getOne("netclode", "service", "control-plane")).spec.clusterIP}:8080`;
    installation.token = await adminToken();
    installation.admin = installation.connect();
    await until(() => installation.admin.sessions.list(), PATIENTLY);
    installation.operator = new User({ NETCLODE_HOME: home });
    await installation.operator.ok("login", "--context", CONTEXT);
    const { url, token } = installation;
    installation.remote = installation.operator.with({ NETCLODE_URL: url, NETCLODE_TOKEN: token });
  });
  afterAll(async () => {
    for (const client of clients) client.close();
    await rm(home, { recursive: true });
    await kubectl(["-n", SANDBOXES, "delete", "statefulsets", "-l", "netclode.dev/phase=session", "--wait=false"]);
  });
  return installation;
}
