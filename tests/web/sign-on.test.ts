// Single sign-on against a real provider: for the page, and for the CLI through a browser or a code.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { useSignOnHost } from "../support/sign-on-host.js";
import { useStandIns } from "../support/stand-ins.js";
import { expectAccessible } from "./support/accessibility.js";
import { PHONE, useBrowser } from "./support/browser.js";

const rig = useSignOnHost();
const browser = useBrowser();
const standIns = useStandIns();
const SIGN_ON = /^Sign in with 127/;
Object.assign(rig.provider.accounts, {
  ada: { email: "ada@example.com", email_verified: true },
  eve: { email: "eve@other.test", email_verified: true },
});

async function logInAs(web, subject: string) {
  await web.page.getByLabel("Subject").fill(subject);
  await web.button("Log in").click();
}

/** Someone with no token, and a home of their own. */
const newcomer = (name: string, env = {}) => rig.host.with({ NETCLODE_HOME: join(standIns.folder, name), ...env });

test("the page signs on, returns to where it was going, and carries on while the provider is down", async () => {
  const web = await browser.blank(PHONE);
  await web.page.goto(`${rig.host.url}/#session=gone`);
  await web.button(SIGN_ON).click();
  await logInAs(web, "ada");
  await web.sees("No such session");
  expect(web.page.url()).toBe(`${rig.host.url}/#session=gone`);
  expect((await web.page.context().cookies()).filter(({ name }) => name.includes("netclode"))).toEqual([]);

  rig.provider.isDown = true;
  await web.page.goto(rig.host.url);
  await web.choose("Account", "Sign out");
  await web.page.getByRole("dialog").getByRole("button", { name: "Sign out" }).click();
  await expect.poll(async () => (await rig.host.client().tokens.list()).map(({ user }) => user)).toEqual(["admin"]);
  await expect
    .poll(() =>
      rig.host
        .client()
        .signOn.begin()
        .catch(({ reason }) => reason),
    )
    .toBe("failed");
  await web.button(SIGN_ON).click();
  await web.sees(/identity provider at .* does not answer/);

  rig.provider.isDown = false;
  await expect.poll(() => rig.host.client().signOn.begin()).toHaveProperty("url");
  await web.page.goto(`${rig.host.url}/sign-in`);
  await web.page.goto(`${rig.host.url}/#grant=from-a-stranger`);
  await web.sees("began in another tab or browser");
});

test("the CLI signs on through a browser, which asks first, and hears of a refusal", async () => {
  for (const subject of ["eve", "ada"]) {
    const opened = join(standIns.folder, `${subject}.url`);
    standIns.set("browser", `echo "$1" >${opened}`);
    const user = newcomer(subject, { BROWSER: join(standIns.folder, "browser") });
    const login = user.onTerminal(["login", rig.host.url]);
    const [web] = await Promise.all([browser.blank(), login.waitFor("browser that has opened")]);
    await web.page.goto(readFileSync(opened, "utf8"));
    await logInAs(web, subject);
    if (subject === "ada") await web.button("Sign in").click();
    await web.sees(subject === "ada" ? "You are signed in" : "may not use this netclode");
    expect(await login.exited).toBe(subject === "ada" ? 0 : 1);
    expect(login.text()).toContain(subject === "ada" ? "as ada@example.com" : "eve@other.test may not use");
  }
  expect(await newcomer("ada").client().tokens.current()).toMatchObject({ user: "ada@example.com", kind: "sign-on" });
});

test("with no browser, the CLI signs on by a code that is typed on a phone", async () => {
  const login = newcomer("remote").onTerminal(["login", rig.host.url, "--no-browser"]);
  const [web] = await Promise.all([browser.blank(PHONE), login.waitFor(/type \w{4}-\w{4}-\w{4}/)]);
  const [, url, code] = /open (\S+)\s+type (\S+)/.exec(login.text());
  await web.page.goto(url);
  await expectAccessible(web.page);
  await web.page.getByLabel("Code").fill(code.toLowerCase());
  await web.button("Continue").click();
  await logInAs(web, "ada");
  await web.sees(`shows the code ${code}`);
  await web.button("Sign in").click();
  await web.sees("Signed in as ada@example.com");
  expect(await login.exited).toBe(0);
});
