import { execFileSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { mkdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { beforeAll, expect, test } from "vitest";
import { EXTRA } from "../support/extra-tag.js";
import { PROMPT } from "../support/pty-program.js";
import { DESKTOP, PHONE, SMALL_PHONE } from "./support/browser.js";
import { expectAccessibleAtBothSizes, useExplorer } from "./support/explorer.js";

const MARKUP = "<img src=x onerror=alert(1)>";
const BINARY = randomBytes(1_200_000);
const DEEP = "packages/server/src/main/java/com/example/billing/invoices/export".split("/");
const LONG_NAME = "MonthlyInvoiceExportSchedulerConfigurationTest.java";
const { host, session, at, explore } = useExplorer();

beforeAll(async () => {
  for (const folder of ["huge", "empty", "src/it's $(here)", "node_modules/lib", DEEP.join("/")]) {
    mkdirSync(at(folder), { recursive: true });
  }
  for (let index = 1; index <= 5000; index++) writeFileSync(at(`huge/file${index}.txt`), `${index}`);
  writeFileSync(at("node_modules/lib/file987.txt"), "");
  writeFileSync(at(`${DEEP.join("/")}/${LONG_NAME}`), Buffer.alloc(2 ** 20 - 1, "\n"));
  writeFileSync(at(MARKUP), `<script>alert(1)</script>${MARKUP}`);
  writeFileSync(at("long.txt"), `a${"é".repeat(200_000)}`);
  writeFileSync(at("random.bin"), BINARY);
  symlinkSync("../.bashrc", at("outward"));
  execFileSync("mkfifo", [at("pipe")]);
});

test(
  "a folder loads only when expanded, and all of a huge one with one more press, in natural order",
  EXTRA,
  async () => {
    const web = await explore();
    const files = web.page.locator(".row[data-folder=huge] .file .name");
    writeFileSync(at("src/late"), "");
    await web.button("src/").click();
    await web.button(/^late/).waitFor();
    await web.button("empty/").click();
    await web.sees("(empty)");
    await web.button("huge/").click();
    await expect.poll(() => files.count()).toBe(200);
    await web.button(/show all, 4,800 left/).click();
    await expect.poll(() => files.count()).toBe(5000);
    expect(await files.allTextContents()).toEqual(Array.from({ length: 5000 }, (_, index) => `file${index + 1}.txt`));
    await expect.poll(() => web.page.locator(":focus .name").textContent()).toBe("file201.txt");
    rmSync(at("src/late"));
    rmSync(at("huge/file4999.txt"));
    await web.page.getByLabel("Refresh").click();
    await expect.poll(() => files.count()).toBe(4999);
    await web.page.locator(".row[data-folder=src] .file").waitFor({ state: "detached" });
  },
);

test("the filter finds a name anywhere, the project's first, and says when it is cut", async () => {
  const web = await explore(SMALL_PHONE);
  const { keyboard } = web.page;
  const filter = web.page.getByLabel("Filter by name");
  const found = web.page.locator(".found .name");
  await filter.fill("FILE987.");
  await web.sees("2 matches.");
  expect(await found.allTextContents()).toEqual(["file987.txt huge", "file987.txt node_modules/lib"]);
  await expectAccessibleAtBothSizes(web.page);
  await keyboard.press("ArrowDown");
  await keyboard.press("Enter");
  expect(await web.page.locator(".file-body pre").textContent()).toBe("987");
  await web.page.goBack();
  await expect.poll(() => web.page.locator(":focus .name").textContent()).toBe("file987.txt huge");

  await filter.fill("file");
  await web.sees("Cut: these are the best 100 matches.");
  await filter.fill("<img");
  await expect.poll(() => found.allTextContents()).toEqual([`${MARKUP} ~/workspace`]);
  await filter.fill("nothing like it");
  await web.sees("No matches.");
  await keyboard.press("Escape");
  await web.button("huge/").waitFor();
  expect(await filter.inputValue()).toBe("");

  // This is the control plane's answer when the agent lacks a method.
  const message = "The agent of session api is too old for this. Pause and resume the session to update it.";
  await web.page.route(/FindFiles/, (route) =>
    route.fulfill({ status: 501, json: { code: "unimplemented", message } }),
  );
  await filter.fill("file");
  await web.sees(message);
});

test("a folder that the filter found opens in the tree, where a phone shows deep names whole", async () => {
  const web = await explore(SMALL_PHONE);
  await web.page.getByLabel("Filter by name").fill("export");
  await web.button(/^export\//).tap();
  await expect.poll(() => web.page.locator(":focus .name").textContent()).toMatch(/▾.export\/$/);
  const file = web.button(`${LONG_NAME} 1 MiB`);
  await file.scrollIntoViewIfNeeded();
  const cutNames = (names) =>
    names.filter((name) => name.scrollWidth > name.clientWidth || name.getBoundingClientRect().right > innerWidth);
  expect(await web.page.locator(".tree .name").evaluateAll(cutNames)).toEqual([]);
  expect((await file.locator(".name").boundingBox()).width).toBeGreaterThan(150);
  await expectAccessibleAtBothSizes(web.page);
  await file.tap();
  const path = web.page.getByText(`~/workspace/${DEEP.join("/")}/${LONG_NAME}`);
  await path.waitFor();
  expect(await path.evaluateAll(cutNames)).toEqual([]);
});

test("names and contents stay text, a long file says that it is cut, and a binary downloads", async () => {
  const web = await explore();
  const { page } = web;
  await web.button(/^<img/).click();
  expect(await page.locator(".file-body pre").textContent()).toBe(`<script>alert(1)</script>${MARKUP}`);
  expect(await page.locator(".explorer :is(img, script)").count()).toBe(0);
  await web.button("Back to the folders").click();
  await web.button(/^long.txt/).click();
  await web.sees("Cut: this is the first 256 KiB of 390.6 KiB");
  expect((await page.locator(".file-body pre").textContent()) === `a${"é".repeat(131_071)}`).toBe(true);
  await web.button("Back to the folders").click();
  await web.button(/^random.bin/).click();
  await web.sees("Binary file");
  const [download] = await Promise.all([page.waitForEvent("download"), web.button("Download").click()]);
  expect(download.suggestedFilename()).toBe("random.bin");
  expect(readFileSync(await download.path()).equals(BINARY)).toBe(true);
});

test("a FIFO, a symlink out of the workspace and a path with .. each get their reason", async () => {
  const web = await explore();
  await web.button(/^pipe/).click();
  await web.sees("is a FIFO");
  await web.page.goBack();
  await web.button(/^outward/).click();
  await web.sees("leads out of the workspace");
  await web.page.goto(web.page.url().replace("outward", "../.bashrc"));
  await web.sees("Give a path relative to the workspace");
});

test("a folder that cannot be loaded offers a retry", async () => {
  const { user, proxy } = await host.behindProxy();
  const web = await explore(DESKTOP, user);
  proxy.down();
  await web.button("src/").click();
  await web.button(/Cannot reach the server.*retry/).waitFor();
  proxy.mend();
  await web.button(/\[ retry/).click();
  await web.button("it's $(here)/").waitFor();
});

test("it is a side panel on a wide screen, and fills a narrow one until Back or X", async () => {
  const wide = await explore();
  const [panel, terminal] = await Promise.all(
    [".explorer", ".screen"].map((part) => wide.page.locator(part).boundingBox()),
  );
  expect(terminal.x + terminal.width).toBeLessThanOrEqual(panel.x);
  expect(terminal.width).toBeGreaterThan(panel.width);

  const web = await explore(PHONE);
  const explorer = web.page.locator(".explorer");
  expect(await explorer.boundingBox()).toEqual({ x: 0, y: 0, ...PHONE.viewport });
  await web.page.goBack();
  await explorer.waitFor({ state: "detached" });
  await web.button("Files").tap();
  await web.button(/^long.txt/).tap();
  await web.button("Close files").last().tap();
  await explorer.waitFor({ state: "detached" });
  await web.waitFor(PROMPT);
});

test("Open a terminal here starts a new one in that folder", async () => {
  const web = await explore(PHONE);
  await web.button("src/").tap();
  await web.button("Open a terminal here: it's $(here)").tap();
  await web.page.locator(".explorer").waitFor({ state: "detached" });
  await expect
    .poll(async () => (await web.screen()).replaceAll("\n", ""))
    .toMatch(/workspace\/src\/it's ?\$\(here\)\$$/);
  expect(await web.page.getByRole("tab").count()).toBe(2);
});

test("a download goes on when its view, the explorer and the session are left, until it is cancelled", async () => {
  const web = await explore(SMALL_PHONE);
  const downloads = [];
  web.page.on("download", (download) => downloads.push(download));
  await web.button(/^long.txt/).tap();
  await web.sees("Cut: this is the first");
  await web.page.route(/ReadFile/, () => {});
  await web.button("Download").tap();
  await web.button("Cancel: Downloading long.txt").tap();
  await web.page.unroute(/ReadFile/);

  await web.button("Back to the folders").tap();
  await web.button(/^random.bin/).tap();
  await web.sees("Binary file");
  await web.page.route(/ReadFile/, () => {});
  await web.button("Download 1.1 MiB").tap();
  await web.button("Download").tap();
  await expectAccessibleAtBothSizes(web.page);
  for (const button of ["Back to the folders", "Close files", "All sessions"]) {
    await web.button(button).tap();
    await web.button(button).waitFor({ state: "detached" });
    await web.page.getByRole("progressbar", { name: "Downloading random.bin" }).click({ trial: true });
  }
  await expectAccessibleAtBothSizes(web.page);
  await web.page.unroute(/ReadFile/);
  await web.page.locator(".transfers").waitFor({ state: "detached" });
  await expect.poll(() => downloads.map((download) => download.suggestedFilename())).toEqual(["random.bin"]);
  expect(readFileSync(await downloads[0].path()).equals(BINARY)).toBe(true);
});

test.each(["hears of it first", "is hidden"])(
  "a pause ends a download with the reason, and stays, when the page %s",
  async (page) => {
    await host.client().sessions.resume(session.id);
    const web = await explore();
    await web.button(/^random.bin/).click();
    await web.sees("Binary file");
    const parts = [];
    await web.page.route(/ReadFile/, (route) => parts.push(route));
    await web.button("Download").click();
    await expect.poll(() => parts.length).toBe(1);
    if (page === "is hidden") await web.setHidden(true);
    await host.client().sessions.pause(session.id);
    await web.page.unroute(/ReadFile/);
    await web.sees("random.bin was not downloaded. The session was paused.");
    expect((await host.client().sessions.get(session.id)).status).toBe("paused");
  },
);

test("a page that has not heard of a pause does not undo it by loading a folder or a file", async () => {
  await host.client().sessions.resume(session.id);
  // A phone stops watching the sessions while it is hidden.
  const web = await explore(PHONE);
  await web.setHidden(true);
  await host.client().sessions.pause(session.id);
  await web.button("src/").click();
  await web.button(/paused.*retry/).waitFor();
  await web.button(/^long.txt/).click();
  await web.sees("Cannot show this file");
  await web.button("Back to the folders").click();
  await web.page.getByLabel("Filter by name").fill("file");
  await web.sees("Cannot filter");
  expect((await host.client().sessions.get(session.id)).status).toBe("paused");
});
