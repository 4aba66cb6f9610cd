import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { AGENT_WORK, REVIEWED_APP } from "../suites/changes.js";
import { sessionWith } from "../suites/snapshots.js";
import { EXTRA } from "../support/extra-tag.js";
import { serveGit } from "../support/git-server.js";
import { laptopOf, NEW_APP } from "../support/laptop.js";
import { useLocalHost } from "../support/local-host.js";
import { PROMPT } from "../support/pty-program.js";
import { expectAccessible } from "./support/accessibility.js";
import { DESKTOP, SMALL_PHONE, useBrowser, type WebPage } from "./support/browser.js";

const host = useLocalHost();
const browser = useBrowser();

const CODE = `cat >login.ts <<'END'
/* Signs in.
   It takes a name. */
export async function signIn(name: string, attempts = 3): Promise<Session | undefined> {
  return /^a+$/.test(name) ? connect("<img src=x onerror=alert(1)>", attempts) : undefined;
}
END`;

const filesOn = ({ page }: WebPage) =>
  expect.poll(async () => (await page.locator(".diff-file h2").allTextContents()).map((text) => text.trim()));
const agree = ({ page }: WebPage) =>
  page.getByRole("dialog").getByRole("button", { name: "Restore", exact: true }).click();

test("a project's changes are read on a phone, and a renamed file is restored and undone", async () => {
  const laptop = laptopOf(host);
  laptop.sh(REVIEWED_APP);
  const { id, sh } = await laptop.create();
  await sh(`${AGENT_WORK}\n${CODE}`);
  const web = await browser.signedIn(host, id, SMALL_PHONE);
  const { page } = web;
  await web.waitFor(PROMPT);
  const loadedScripts = () =>
    page.evaluate(() => performance.getEntriesByType("resource").flatMap(({ name }) => name.match(/[\w-]+\.js/) ?? []));
  expect(await loadedScripts()).toEqual(["main.js"]);
  await web.button("Changes").tap();
  const files = [
    '<b>"é‹U+000A›added+1',
    "becomes-linkplain file → link+1 −1",
    "binaryadded · binary",
    "crlf+1 −1",
    "goneremoved −1",
    "lib/movedrenamed from moves",
    "login.tsadded+5",
    "numbers+1 −1",
    "runplain file → executable",
  ];
  await filesOn(web).toEqual(files);
  await web.sees("9 files +9 −4");
  await web.sees("no newline at the end");
  await expect
    .poll(() => page.locator(".diff-line.added .code-comment").allTextContents())
    .toEqual(["/* Signs in.", "   It takes a name. */"]);
  expect(await page.locator("main img, main b").count()).toBe(0);
  expect(await page.locator(".diff-scroller").evaluate((box) => box.scrollWidth - box.clientWidth)).toBe(0);
  await expectAccessible(page);
  await page.getByText("login.ts").evaluate((name) => name.scrollIntoView());
  await expectAccessible(page);

  await web.button("Restore lib/moved").tap();
  await agree(web);
  await filesOn(web).toEqual(files.toSpliced(5, 1));
  expect(await sh("ls lib; head -1 moves")).toBe("100");
  await web.button("Undo").tap();
  await agree(web);
  await filesOn(web).toEqual(files);

  await web.button("Collapse all").tap();
  await web.button(/^numbers/).tap();
  await expect.poll(() => page.locator(".diff-line:not(.same)").allTextContents()).toEqual(["−2", "+two"]);
  await sh("rm binary");
  await web.button("Refresh").tap();
  await filesOn(web).toEqual(files.toSpliced(2, 1));

  await page.setViewportSize(DESKTOP.viewport);
  await page.getByLabel("Since").selectOption("snapshot:before-restore-1");
  await filesOn(web).toEqual(["app/binaryremoved · binary"]);
  await page.reload();
  await filesOn(web).toEqual(["app/binaryremoved · binary"]);
  await page.getByLabel("Since").selectOption({ label: "The arrival of app" });
  await page.locator(".code-keyword").first().scrollIntoViewIfNeeded();
  await expectAccessible(page);
  await page.goBack();
  await web.waitFor(PROMPT);

  // The base needs the agent, and the page asks before it resumes the session for that.
  await web.button("Changes").click();
  await host.ok("sessions", "pause", id);
  await web.sees("This session is paused");
  await expectAccessible(page);
  await web.button("Resume").click();
  await filesOn(web).toEqual(files.toSpliced(2, 1));
});

test("without a project a snapshot is the base, also while paused, and what is too large is a download", async () => {
  const { id, files, client } = await sessionWith(host, "seq 50 >old-name");
  const web = await browser.signedIn(host, id, SMALL_PHONE);
  const { page } = web;
  await web.button("Changes").tap();
  await web.sees("Nothing to compare with");
  await expectAccessible(page);
  await web.button("Take a snapshot").tap();
  await web.sees("No changes to show");
  await page.goBack();

  await files.sh(`mv old-name a-new-name; seq 200000 >b-huge; seq 3000 >c-long; truncate -s 40M d-vast
    for n in 1 2 3 4 5 6 7 8 9; do yes "$n $(printf %0999d 0)" | head -950 >e-wide-$n; done`);
  await client.sessions.pause(id);
  await web.choose("Session menu", "Snapshots");
  await web.choose(/^Actions for (?!auto)/, "Show the diff");
  await web.sees("Too large to show here: b-huge, e-wide-9.");
  await web.sees("Not shown: this file's diff is larger than 1 MB.");
  await web.sees("were not compared: d-vast.");
  await expectAccessible(page);
  const [download] = await Promise.all([page.waitForEvent("download"), web.button("Download the patch").last().tap()]);
  expect(download.suggestedFilename()).toMatch(/\.patch$/);
  const patch = readFileSync(await download.path(), "utf8");
  expect([patch.includes("\n+200000\n"), patch.includes("\n+9 000")]).toEqual([true, true]);

  // Lines are drawn only as they come near.
  const lastLine = page.locator('.diff-line[data-new="3000"]');
  expect(await lastLine.count()).toBe(0);
  await page.locator(".diff-file", { hasText: "c-long" }).evaluate((file) => file.scrollIntoView({ block: "end" }));
  await lastLine.waitFor();

  await web.button("Collapse all").tap();
  await web.button("Restore a-new-name").tap();
  await agree(web);
  await web.sees("Restored old-name and a-new-name to");
  await filesOn(web).not.toContainEqual(expect.stringContaining("a-new-name"));
  expect(await client.sessions.get(id)).toMatchObject({ status: "paused" });
  await web.button("Close changes").tap();
  await web.button(/^before-restore-1/).tap();
  await web.sees("added");
  await expectAccessible(page);
});

test("of several clones each can be chosen, and past 3,000 files the rest is a download", async () => {
  const laptop = laptopOf(host);
  laptop.sh(`(${NEW_APP}); git clone -q app other`);
  const address = await serveGit(laptop.path, "ada:made-up");
  const repos = ["app", "other"].flatMap((name) => ["--repo", `http://ada:made-up@${address}/${name}`]);
  const { id, sh } = await laptop.create(repos);
  await sh("echo b >>app/a; cd other; seq -f 'many-%04g' 3001 | xargs touch");
  const web = await browser.signedIn(host, id);
  await web.button("Changes").click();
  await web.sees("Only the first 3,000 files are listed.");
  await web.button("Download the patch").last().waitFor();
  await filesOn(web).toEqual(expect.arrayContaining(["app/a+1", "other/many-0001added · empty"]));
  await web.page.getByLabel("Since").selectOption({ label: "The arrival of app" });
  await filesOn(web).toEqual(["a+1"]);
});

test(
  "code stays plain while the highlighter hangs or cannot load, and a failed parser is fetched again",
  EXTRA,
  async () => {
    const { id, files, client } = await sessionWith(host, "true");
    await client.snapshots.create(id);
    await files.sh("echo 'let a' | tee a.js >b.js");
    const web = await browser.signedIn(host, id);
    const { page } = web;
    const context = page.context();
    await context.route("**/parse-hunks.js", (route) => route.abort(), { times: 1 });
    const hangs = 'postMessage("ready"); onmessage = () => { for (;;); };';
    await context.route(
      "**/highlight-worker.js",
      (route) => route.fulfill({ contentType: "text/javascript", body: hangs }),
      {
        times: 1,
      },
    );
    await web.button("Changes").click();
    await web.sees("Cannot show the changes");
    await web.button("Refresh").click();
    await expect.poll(() => page.locator(".diff-text").allTextContents()).toEqual(["let a", "let a"]);
    // The first worker is ended, and the next file gets a new one.
    await page.locator(".diff-file", { hasText: "b.js" }).locator(".code-keyword").waitFor();
    expect(await page.locator(".code-keyword").count()).toBe(1);
    await expect.poll(() => page.workers().length).toBe(1);

    await context.route("**/highlight-worker.js", (route) => route.abort());
    await Promise.all([context.waitForEvent("requestfailed"), page.reload()]);
    await expect.poll(() => page.locator(".diff-text").allTextContents()).toEqual(["let a", "let a"]);
  },
);
