// Whom single sign-on lets in, and as who. tests/web/sign-on.test.ts goes through it in a browser.
import { expect, onTestFinished, test } from "vitest";
import { clientWithoutToken } from "#clients/sdk/node/sign-on.js";
import { FormFollower } from "../support/form-follower.js";
import { useSignOnHost } from "../support/sign-on-host.js";

const rig = useSignOnHost({
  NETCLODE_OIDC_ADMINS: "boss@example.com,cto@other.test",
  NETCLODE_OIDC_USERS: "veteran=subject 7",
});
const { provider } = rig;
const verified = (email: string, more = {}) => ({ email, email_verified: true, ...more });

function anonymous() {
  const client = clientWithoutToken(rig.host.url);
  onTestFinished(() => client.close());
  return client.signOn;
}

/** Returns the token, or what the browser was told instead. */
async function signOn(subject: string, claims: object, route?) {
  provider.accounts[subject] = claims;
  const { verifier, url } = await anonymous().begin();
  const browser = await (await new FormFollower(route).open(url)).submit({ subject });
  return browser.grant ? anonymous().finish(verifier, browser.grant) : browser.text;
}

test("domains and groups say who may sign in and who is an admin, and the token expires", async () => {
  const ada = await signOn("ada", verified("Ada@Example.com"));
  expect(ada).toMatchObject({ user: "ada@example.com", admin: false, kind: "sign-on" });
  expect(Date.parse(ada.expiresAt) - Date.parse(ada.createdAt)).toBeCloseTo(7 * 86_400_000, -4);
  expect(await signOn("help", verified("help@other.test", { groups: ["Outside Help"] }))).toMatchObject({
    admin: false,
  });
  expect(await signOn("op", verified("op@other.test", { groups: ["ops"] }))).toMatchObject({ admin: true });
  expect(await signOn("boss", verified("boss@example.com"))).toMatchObject({ admin: true });

  for (const email of [
    "eve@other.test",
    "eve@sub.example.com",
    "eve@example.com.other.test",
    "eve@example.com@other.test",
  ])
    expect(await signOn("eve", verified(email, { groups: ["OPS"] }))).toContain("in no domain or group");
  expect(await signOn("eve", { email: "eve@example.com", email_verified: false })).toContain("has not verified");
  const { entries } = await rig.host.client().audit.read();
  expect(entries).toContainEqual(
    expect.objectContaining({ action: "sign-in", user: "ada@example.com", outcome: "ok", tokenId: ada.id }),
  );
  expect(entries.at(-1)).toMatchObject({
    action: "sign-in",
    outcome: "refused",
    from: "127.0.0.1",
    target: expect.stringContaining("subject eve"),
  });
});

test("a name stays with its identity, and no address takes over another's", async () => {
  expect(await signOn("boss", verified("boss@example.com"))).toMatchObject({ user: "boss@example.com" });
  expect(await signOn("boss", verified("renamed@example.com"))).toMatchObject({
    user: "boss@example.com",
    admin: true,
  });
  const newcomer = { user: expect.stringMatching(/^boss\+[\da-f]{6}$/), admin: false };
  expect(await signOn("heir", verified("boss@example.com"))).toMatchObject(newcomer);
  expect(await signOn("liar", { email: "boss@example.com", groups: ["Outside Help"] })).toMatchObject(newcomer);

  await rig.host.client().tokens.create("grace@example.com");
  expect((await signOn("grace", verified("grace@example.com"))).user).toMatch(/^grace\+/);
  expect((await signOn("a", { preferred_username: "admin", groups: ["Outside Help"] })).user).toMatch(/^admin\+/);
  expect((await signOn("k", verified("\u212aim@example.com"))).user).not.toBe("kim@example.com");
  await rig.host.client().tokens.create("cto@other.test");
  expect(await signOn("cto", verified("cto@other.test"))).toContain("may not use");
  expect(await signOn("subject 7", {})).toMatchObject({ user: "veteran" });
});

test.for([
  ["issuer", { lies: { iss: "https://other.test" } }, '"iss"'],
  ["audience", { lies: { aud: "another-app" } }, '"aud"'],
  ["nonce", { lies: { nonce: "replayed" } }, '"nonce"'],
  ["expiry", { lies: { exp: 1 } }, '"exp"'],
  ["signature", { signsWithWrongKey: true }, "signature"],
])("an answer with the wrong %s is refused with that cause", async ([, fault, cause]) => {
  Object.assign(provider, fault);
  expect(await signOn("ada", verified("ada@example.com"))).toMatch(new RegExp(`cannot accept: .*${cause}`));
});

test("an answer with the wrong state, or a cancelled one, is refused with that cause", async () => {
  const changeState = (url: URL) => {
    if (url.pathname === "/sign-in/callback") url.searchParams.set("state", "another");
    return url;
  };
  expect(await signOn("ada", verified("ada@example.com"), changeState)).toContain("wrong state");
  expect(await signOn("", {})).toContain("has refused the sign-in (access_denied");
});

test("a grant works once, and only for the client that began", async () => {
  const client = anonymous();
  const [own, other] = [await client.begin(), await client.begin()];
  const { grant } = await (await new FormFollower().open(own.url)).submit({ subject: "ada" });
  await expect(client.finish(other.verifier, grant)).rejects.toMatchObject({ reason: "unauthenticated" });
  expect(await client.finish(own.verifier, "")).toBeNull();
  const tries = await Promise.allSettled([1, 2, 3].map(() => client.finish(own.verifier, grant)));
  expect(tries.map(({ status }) => status).sort()).toEqual(["fulfilled", "rejected", "rejected"]);
});

test("a code signs nobody in until its user agrees, and a mistyped one is refused at once", async () => {
  const client = anonymous();
  const { verifier, code, codeUrl } = await client.begin();
  const type = (typed: string) => new FormFollower().open(`${codeUrl}/start?${new URLSearchParams({ code: typed })}`);
  expect((await type(code.slice(1))).text).toContain("not a code");
  expect((await type('"><script>')).html).not.toContain("<script>");
  const browser = await (await type(` ${code.toLowerCase().replaceAll("-", " ")} `)).submit({ subject: "ada" });
  expect(browser.text).toMatch(new RegExp(`shows the code +${code}`));
  expect(await client.finish(verifier, "")).toBeNull();
  await browser.submit();
  expect(await client.finish(verifier, "")).toMatchObject({ user: "ada@example.com" });
});

test("while the provider is down, a sign-on says so, and the control plane restarts and serves those who are in", async () => {
  const { host } = rig;
  const { secret } = await signOn("ada", verified("ada@example.com"));
  provider.isDown = true;
  await host.server.stop();
  await host.server.start();
  const login = await host.run(["login", host.url]);
  expect(login).toMatchObject({ code: 1, stderr: expect.stringMatching(/identity provider at .* does not answer/) });
  for (const token of [secret, host.adminToken]) expect(await host.remote(token).client().sessions.list()).toEqual([]);
  expect(await host.run(["login", host.url], { input: secret })).toMatchObject({
    code: 0,
    stderr: expect.stringContaining("as ada@example.com"),
  });
});
