// Terminals' tabs, when the name is bad, the room runs out, or someone else changes the terminals.
import { expect, test } from "vitest";
import { MAX_TERMINALS } from "#proto/limits.js";
import { EXTRA } from "../support/extra-tag.js";
import { PROMPT } from "../support/pty-program.js";
import { expectAccessible } from "./support/accessibility.js";
import { SMALL_PHONE, useBrowser } from "./support/browser.js";
import { usePageHost } from "./support/page-host.js";

const host = usePageHost();
const browser = useBrowser();
const namesIn = async (id: string) => (await host.client().terminals.list(id)).map(({ name }) => name);

test("a bad name and a full session are refused in the dialog, and every tab can be reached", EXTRA, async () => {
  const { id, web, page } = await browser.atPrompt(host, SMALL_PHONE);
  const dialog = page.getByRole("dialog", { name: "New terminal" });
  const open = async (name: string) => {
    await dialog.getByLabel("Name").fill(name);
    await web.button("Open").tap();
  };
  expect(await web.button("All terminals").count()).toBe(0);
  await web.button("New terminal").tap();
  await open("build:watch");
  await dialog.getByText(`"build:watch" cannot be a terminal's name`).waitFor();
  const { terminals } = host.client();
  const others = Array.from({ length: MAX_TERMINALS - 1 }, (_, index) => `other-${index + 1}`);
  for (const terminal of others) await terminals.start(id, { terminal, command: ["sleep", "600"] });
  await open("extra");
  await dialog.getByText("This session has 16 terminals, which is the limit. Close one first.").waitFor();
  await web.button("Cancel").tap();
  expect(await page.getByRole("tab").allTextContents()).toEqual(["main", ...others]);

  await web.button("All terminals").tap();
  await page.getByRole("menuitem", { name: "other-15" }).tap();
  const isInView = (name: string) =>
    page.getByRole("tab", { name }).evaluate((tab) => {
      const [own, strip] = [tab, tab.closest(".tabs")].map((element) => element.getBoundingClientRect());
      return own.left >= strip.left - 1 && own.right <= strip.right + 1;
    });
  await page.getByRole("tab", { name: "other-14, working" }).waitFor();
  await expect.poll(() => isInView("other-15")).toBe(true);
  await expectAccessible(page);
  expect((await page.locator(".tabs").boundingBox()).width).toBeGreaterThan(100);
  await page.getByRole("tab", { name: "other-15" }).hover();
  await page.mouse.wheel(0, -5000);
  await expect.poll(() => isInView("main")).toBe(true);
});

test("tabs follow what others do, and a terminal that has gone is never started again unasked", async () => {
  const id = await host.session();
  const { terminals } = host.client();
  for (const terminal of ["main", "stale", "seen"]) await terminals.start(id, { terminal });
  const web = await browser.blank();
  const { page } = web;
  await page.clock.install();
  await page.goto(await host.ok("web", "--no-open", id));
  const tabs = () => page.getByRole("tab").allTextContents();
  await page.getByRole("tab", { name: "seen" }).click();
  await web.waitFor(PROMPT);
  await page.getByRole("tab", { name: "main" }).click();

  // The page must not learn of the close before the click.
  const release = await web.holdAnswers("ListTerminals");
  await terminals.close(id, { terminal: "stale" });
  await terminals.close(id, { terminal: "seen" });
  await page.getByRole("tab", { name: "stale" }).click();
  release();
  await web.sees("Terminal stale is gone: it was closed elsewhere");
  await page.getByRole("tab", { name: "seen" }).click();
  await web.sees("The shell exited");
  await page.reload();
  await web.sees("Terminal seen is gone");
  await web.waitFor(PROMPT);
  expect(await tabs()).toEqual(["main"]);
  expect(await namesIn(id)).toEqual(["main"]);

  await terminals.start(id, { terminal: "from-cli" });
  await page.clock.fastForward(5_000);
  await expect.poll(tabs).toEqual(["main", "from-cli"]);
});

test("a double click opens one terminal, and leaves the dialog that it opens", async () => {
  const { id, web, page } = await browser.atPrompt(host);
  await host.client().exec(id, ["mkdir", "app"]);
  await web.button("Files").click();
  await web.button(/^Open a terminal here: app/).dblclick();
  await page.getByRole("tabpanel", { name: "app" }).waitFor();
  await web.waitFor(PROMPT);
  await web.button("New terminal").dblclick();
  await web.button("Open").click();
  await expect.poll(() => namesIn(id)).toEqual(["main", "app", "shell"]);
});
