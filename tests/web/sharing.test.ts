import { expect, test } from "vitest";
import { newColleague } from "../support/colleague.js";
import { PROMPT } from "../support/pty-program.js";
import { expectAccessible } from "./support/accessibility.js";
import { PHONE, useBrowser } from "./support/browser.js";
import { usePageHost } from "./support/page-host.js";

const host = usePageHost();
const browser = useBrowser();

test("a colleague watches on a phone, then works, and is then shut out", async () => {
  const [ada, bob] = await Promise.all(["ada", "bob"].map((name) => newColleague(host.remote(), name)));
  const id = await ada.user.session({ name: "api" });
  const [owner, phone] = await Promise.all([
    browser.signedIn(ada.user, id),
    browser.signedIn(bob.user, undefined, PHONE),
  ]);
  await owner.waitFor(PROMPT);
  const share = async (may: string) => {
    await owner.choose("Session menu", "Share session");
    await owner.page.getByLabel("Colleague").fill(bob.name);
    await owner.page.getByLabel("May").selectOption(may);
    await owner.button("Share").click();
  };
  await share("Watch");
  await owner.sees("watches all terminals");
  await expectAccessible(owner.page);
  await owner.button("Done").click();

  await phone.page.getByText(`${ada.name}/api`).click();
  await owner.sees(`Also here: ${bob.name} (watching)`);
  await phone.sees(`Also here: ${ada.name}`);
  const [{ cols }] = await ada.user.client().terminals.list(id);
  await phone.enter("echo typed");
  await owner.enter("echo wide-$COLUMNS");
  await phone.waitFor(`wide-${cols}`);
  expect(cols).toBeGreaterThan(100);
  expect(await owner.screen()).not.toContain("typed");
  await expectAccessible(phone.page);

  await share("Work");
  await owner.sees("can use this session's keys");
  await owner.button("Let in").click();
  await phone.button("Session menu").click();
  const offered = await phone.page.getByRole("menuitem").allTextContents();
  expect(offered.filter((label) => /session$|Variables/.test(label))).toEqual(["Pause session"]);
  await phone.page.keyboard.press("Escape");
  await phone.waitFor(PROMPT);
  await phone.enter("echo from-$((1 + 1))");
  await owner.waitFor("from-2");

  await owner.button(`Remove ${bob.name}`).click();
  await phone.sees("No such session");
});

test("a link watches one terminal with no account, also after a reload, until it is ended", async () => {
  const { web: owner } = await browser.atPrompt(host);
  await owner.enter("echo seen-$((1 + 1))");
  await owner.choose("Session menu", "Share session");
  await owner.page.getByText("A link for someone").click();
  await owner.button("Make a link").click();
  const link = await owner.page.getByLabel("New link").textContent();

  const anyone = await browser.blank();
  await anyone.page.goto(link);
  await anyone.waitFor("seen-2");
  await anyone.page.reload();
  await anyone.waitFor("seen-2");
  expect(await anyone.page.evaluate(() => localStorage.length)).toBe(0);
  await owner.button(/^Remove Link/).click();
  await anyone.sees("This link does not work");
});

test("an admin makes and revokes a scoped token, and finds that in the audit trail", async () => {
  const id = await host.session({ name: "built", wait: false });
  const web = await browser.signedIn(host, undefined, PHONE);
  await web.choose("Account", "Tokens");
  await web.page.getByLabel("User", { exact: true }).fill("ci");
  await web.page.getByLabel("Reaches").selectOption("built");
  await web.button("Make a token").click();
  const token = await host
    .remote(await web.page.getByLabel("New token").textContent())
    .client()
    .tokens.current();
  expect(token).toMatchObject({ user: "ci", session: id });
  await web.button(`Revoke ${token.id}`).click();
  await web.button("Revoke").click();
  await web.button(`Revoke ${token.id}`).waitFor({ state: "detached" });
  await web.button("Done").click();

  await web.choose("Account", "Audit trail");
  await web.page.getByLabel("Filter").fill(token.id);
  const entries = web.page.getByRole("list", { name: "Entries" }).getByRole("listitem");
  await expect
    .poll(() => entries.allTextContents())
    .toEqual([
      expect.stringContaining("admin revoke-token"),
      expect.stringContaining("admin create-token admin/built"),
    ]);
  await expectAccessible(web.page);
});
