// Shares, single sign-on, the audit trail and images, with users on different replicas.
import { expect, onTestFinished, test } from "vitest";
import { sharingSuite } from "../suites/sharing.js";
import { FormFollower } from "../support/form-follower.js";
import { IdentityProvider } from "../support/identity-provider.js";
import { FOR_A_TEAM, ownAddress, replicas, useInstallation } from "./support/installation.js";
import { getOne, kubectl, SANDBOXES } from "./support/kubectl.js";

const netclode = useInstallation(FOR_A_TEAM);
const urls = async () => (await replicas()).map(({ url }) => url);

sharingSuite(
  () => netclode.remote,
  urls,
  () => kubectl(["-n", "netclode", "logs", "-l", "app=control-plane", "--tail=-1"]),
);

/** Returns the provider's own address, which the Service of the issuer then leads to. */
async function startProvider() {
  const { NETCLODE_PUBLIC_URL: pageUrl, NETCLODE_OIDC_ISSUER: issuer } = FOR_A_TEAM.settings;
  const [provider, address] = [new IdentityProvider(), await ownAddress()];
  provider.accounts.ada = { email: "ada@example.com", email_verified: true };
  await provider.listen(pageUrl, address, issuer);
  const metadata = {
    name: "identity-provider",
    namespace: "netclode",
    labels: { "kubernetes.io/service-name": "identity-provider" },
  };
  const items = [
    { apiVersion: "v1", kind: "Service", metadata, spec: { ports: [{ port: 80 }] } },
    {
      apiVersion: "discovery.k8s.io/v1",
      kind: "EndpointSlice",
      metadata,
      addressType: "IPv4",
      ports: [{ name: "", port: provider.port }],
      endpoints: [{ addresses: [address] }],
    },
  ];
  const manifest = JSON.stringify({ apiVersion: "v1", kind: "List", items });
  await kubectl(["apply", "-f", "-"], manifest);
  onTestFinished(async () => {
    provider.close();
    await kubectl(["delete", "-f", "-"], manifest);
  });
  return `http://${address}:${provider.port}`;
}

test("each step of a sign-on may reach another replica", async () => {
  const [provider, all] = await Promise.all([startProvider(), urls()]);
  const [first, second] = all.map((url) => netclode.connect({ url }).signOn);
  for (const replica of [first, second]) await expect.poll(() => replica.begin()).toHaveProperty("code");
  let turn = 0;
  const browser = () =>
    new FormFollower(
      (url) => new URL(url.pathname + url.search, url.host === "netclode.test" ? all[turn++ % 2] : provider),
    );

  const forPage = await first.begin();
  const { grant } = await (await browser().open(forPage.url)).submit({ subject: "ada" });
  const tries = await Promise.allSettled([first, second].map((replica) => replica.finish(forPage.verifier, grant)));
  expect(tries.flatMap(({ value }) => value ?? [])).toMatchObject([{ user: "ada@example.com" }]);

  const { verifier, code, codeUrl } = await second.begin();
  await (await (await browser().open(`${codeUrl}/start?code=${code}`)).submit({ subject: "ada" })).submit();
  const { secret } = await second.finish(verifier, "");
  expect(await netclode.connect({ url: all[0], token: secret }).tokens.current()).toMatchObject({
    user: "ada@example.com",
    kind: "sign-on",
  });
});

test("a session starts from the image that its user names, and again after a pause", async () => {
  const { sessions } = netclode.admin;
  const setOf = (id: string) => getOne(SANDBOXES, "statefulset", id);
  const [same, missing] = await Promise.all([
    sessions.create({ image: "same" }),
    sessions.create({ image: "missing", wait: false }),
  ]);
  expect(same).toMatchObject({ image: "same", status: "ready" });
  const fork = await sessions.create({ fork: same, wait: false });
  expect(fork.image).toBe("same");
  await sessions.delete(fork);
  await sessions.pause(missing);
  const resuming = sessions.resume(missing).catch(() => {});
  await expect.poll(async () => (await setOf(missing.id)).spec.replicas).toBe(1);
  const { spec, metadata } = await setOf(missing.id);
  expect(spec.template.spec.containers[0].image).toBe("localhost/netclode-missing:1");
  expect(metadata.labels["netclode.dev/format"]).toBe("4");
  await sessions.delete(missing);
  await resuming;
});
