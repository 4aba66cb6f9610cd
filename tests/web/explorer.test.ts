import { execFileSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { mkdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, expect, test } from "vitest";
import { useLocalHost } from "../support/local-host.js";
import { PROMPT } from "../support/pty-program.js";
import { DESKTOP, PHONE, useBrowser } from "./support/browser.js";

const MARKUP = "<img src=x onerror=alert(1)>";
const BINARY = randomBytes(1_200_000);
const host = useLocalHost();
const browser = useBrowser();
let id: string;
const at = (path: string) => join(host.workspace(id), path);

beforeAll(async () => {
  id = await host.ok("sessions", "create");
  for (const folder of ["huge", "empty", "src/it's $(here)"]) mkdirSync(at(folder), { recursive: true });
  for (let index = 0; index < 450; index++) writeFileSync(at(`huge/n${index}`), "");
  writeFileSync(at(MARKUP), `<script>alert(1)</script>${MARKUP}`);
  writeFileSync(at("long.txt"), `a${"é".repeat(200_000)}`);
  writeFileSync(at("random.bin"), BINARY);
  symlinkSync("../.bashrc", at("outward"));
  execFileSync("mkfifo", [at("pipe")]);
});

async function explore(device = DESKTOP, user = host.remote()) {
  const web = await browser.signedIn(user, id, device);
  await web.waitFor(PROMPT);
  await web.button("Files").click();
  await web.button("huge/").waitFor();
  return web;
}

test("a folder loads only when expanded, and a huge one page by page", async () => {
  const web = await explore();
  const files = web.page.locator(".entry", { hasText: /^n\d+/ });
  writeFileSync(at("src/late"), "");
  await web.button("src/").click();
  await web.button(/^late/).waitFor();
  await web.button("empty/").click();
  await web.sees("(empty)");
  await web.button("huge/").click();
  await web.button(/show more, 250 left/).click();
  await web.button(/show more, 50 left/).waitFor();
  expect(await files.count()).toBe(400);
  rmSync(at("src/late"));
  await web.button("Refresh").click();
  await web.button(/^late/).waitFor({ state: "detached" });
  await web.button(/show more, 50 left/).click();
  await expect.poll(() => files.count()).toBe(450);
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

test.each(["hears of it first", "is hidden"])(
  "a pause ends a download with the reason, and stays, when the page %s",
  async (page) => {
    await host.client().sessions.resume(id);
    const web = await explore();
    await web.button(/^random.bin/).click();
    await web.sees("Binary file");
    const parts = [];
    await web.page.route(/ReadFile/, (route) => parts.push(route));
    await web.button("Download").click();
    await expect.poll(() => parts.length).toBe(1);
    if (page === "is hidden") await web.setHidden(true);
    await host.client().sessions.pause(id);
    await web.page.unroute(/ReadFile/);
    await web.sees("random.bin was not downloaded. The session was paused.");
    expect((await host.client().sessions.get(id)).status).toBe("paused");
  },
);

test("a page that has not heard of a pause does not undo it by loading a folder or a file", async () => {
  await host.client().sessions.resume(id);
  // A phone stops watching the sessions while it is hidden.
  const web = await explore(PHONE);
  await web.setHidden(true);
  await host.client().sessions.pause(id);
  await web.button("src/").click();
  await web.button(/paused.*retry/).waitFor();
  await web.button(/^long.txt/).click();
  await web.sees("Cannot show this file");
  expect((await host.client().sessions.get(id)).status).toBe("paused");
});
