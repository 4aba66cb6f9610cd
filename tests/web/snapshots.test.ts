import { writeFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { fromBinary } from "@bufbuild/protobuf";
import { expect, test } from "vitest";
import { RestoreSnapshotResponseSchema } from "#proto/netclode/v1/snapshot_pb.js";
import { scratchFolder } from "../suites/cp.js";
import { sessionWith } from "../suites/snapshots.js";
import { EXTRA } from "../support/extra-tag.js";
import { ownLocalHost, useLocalHost } from "../support/local-host.js";
import { PROMPT } from "../support/pty-program.js";
import { PHONE, useBrowser, type WebPage } from "./support/browser.js";
import { findProgram } from "./support/programs.js";

const host = useLocalHost();
const browser = useBrowser();
/** What comes before each message in a frame of the WebSocket. */
const ENVELOPE_BYTES = 5;
const SMALL_PHONE = { ...PHONE, viewport: { width: 360, height: 640 } };

const changesOn = ({ page }: WebPage) => expect.poll(() => page.locator(".changes li").allTextContents());
const namesOn = ({ page }: WebPage) =>
  expect.poll(() => page.locator("[aria-label=Snapshots] strong").allTextContents());
const agree = ({ page }: WebPage, action: string) =>
  page.getByRole("dialog").getByRole("button", { name: action, exact: true }).click();

test("a snapshot is taken, compared, restored, undone and deleted, while the terminal keeps running", async () => {
  const { id, files } = await sessionWith(host, "echo old >file; echo old >'~'");
  const web = await browser.signedIn(host, id);
  const { page } = web;
  await web.waitFor(PROMPT);
  await web.enter("REMEMBERED=42");
  await web.choose("Session menu", "Snapshots");
  await web.sees("No snapshots");
  for (const [name, outcome] of [
    ["two words", '"two words" cannot be'],
    [" good ", "Took the snapshot good."],
  ]) {
    await web.button("New snapshot").click();
    await page.getByLabel("Name").fill(name);
    await web.button("Take").click();
    await web.sees(outcome);
  }
  await files.sh("echo new >file; rm ./~; touch '<img src=x>'");
  await web.button(/^good/).click();
  await changesOn(web).toEqual(["added<img src=x>", "changedfile", "removed~"]);
  await web.button("Restore ~").click();
  await agree(web, "Restore");
  await changesOn(web).toEqual(["added<img src=x>", "changedfile"]);

  await web.button("Restore the workspace").click();
  await agree(web, "Cancel");
  expect(await files.sh("cat file")).toBe("new");
  await web.button("Restore the workspace").click();
  await agree(web, "Restore");
  await web.sees("Nothing in the workspace has changed");
  expect(await files.sh("cat file")).toBe("old");
  await web.button("Undo").click();
  await agree(web, "Restore");
  await changesOn(web).toEqual(["added<img src=x>", "changedfile"]);

  await page.reload();
  await web.choose("Actions for good", "Delete");
  await agree(web, "Delete");
  await web.sees("Deleted good.");
  await namesOn(web).toHaveLength(3);
  await namesOn(web).not.toContain("good");
  await page.goBack();
  await web.waitFor(/REMEMBERED=42\n.*\$$/);
  await web.enter("echo $REMEMBERED $(cat file)");
  await web.waitFor("\n42 new\n");
});

test("on a phone, the whole home is restored from the list, and its undo is still there after leaving", async () => {
  const name = `long-${"name".repeat(12)}`;
  const { client, id, files } = await sessionWith(host, "echo old >~/outside", { name });
  await client.snapshots.create(id, { name });
  await files.sh(`echo new >~/outside; mkdir ${"wide".repeat(40)}; cd wide*; touch {1..1100}`);
  const web = await browser.signedIn(host, undefined, SMALL_PHONE);
  const { page } = web;
  await web.choose(`Actions for ${name}`, "Snapshots");
  await web.button(/^long-/).tap();
  await web.sees("These are the first 1,000.");
  const overflows = (elements) => elements.filter((element) => element.getBoundingClientRect().right > 360).length;
  expect(await page.locator(".page *").evaluateAll(overflows)).toBe(0);
  expect(await client.terminals.list(id)).toEqual([]);

  await web.button("Whole home").tap();
  await changesOn(web).toContain("changedoutside");
  await web.button("Restore the whole home").tap();
  await web.sees("every program in it, will end");
  await agree(web, "Restore");
  await web.button("All snapshots").tap();
  await web.button("Close snapshots").tap();
  await page.locator(".toast").getByText("Restored the whole home").waitFor();
  await web.button("Dismiss").tap();
  expect(await files.sh("ls; cat ~/outside")).toBe("old");

  await web.choose(`Actions for ${name}`, "Snapshots");
  await web.button("Undo").tap();
  await agree(web, "Restore");
  await namesOn(web).toHaveLength(3);
  await web.sees("Restored the whole home");
  expect(await files.sh("cat ~/outside")).toBe("new");
});

test("a paused session is forked as it is, or as a snapshot has it, and stays paused", async () => {
  const { client, id, files } = await sessionWith(host, "echo old >file", { name: "base", env: { GIVEN: "yes" } });
  await client.snapshots.create(id, { name: "v1" });
  await files.sh("echo new >file");
  await client.sessions.pause(id);
  const web = await browser.signedIn(host);
  const fork = async (name: string, expected: string) => {
    host.deleteLater(name);
    await web.page.getByLabel("Name").fill(name);
    await agree(web, "Fork");
    await web.waitFor(PROMPT);
    await web.enter("echo $NETCLODE_SESSION $GIVEN $(cat file)");
    await web.waitFor(`\n${name} yes ${expected}\n`);
    await web.button("All sessions").click();
  };
  await web.choose("Actions for base", "Fork");
  await web.page.getByLabel("Name").fill("base");
  await agree(web, "Fork");
  await web.sees("You already have a session named");
  await fork("present", "new");

  await web.choose("Actions for base", "Snapshots");
  await web.choose("Actions for v1", "Fork");
  await fork("earlier", "old");
  await web.page.getByRole("link", { name: /base\s*paused/ }).waitFor();
});

test("a restore whose connection breaks says that it may go on, and can be undone", async () => {
  const { client, id, files } = await sessionWith(host, "echo old >file", { name: "cut" });
  await client.snapshots.create(id, { name: "old" });
  await files.sh("echo new >file");
  const web = await browser.blank();
  let hasCut = false;
  await web.page.routeWebSocket(/RestoreSnapshot/, (socket) => {
    const server = socket.connectToServer();
    server.onMessage((frame: Buffer) => {
      socket.send(frame);
      if (hasCut || !fromBinary(RestoreSnapshotResponseSchema, frame.subarray(ENVELOPE_BYTES)).undo) return;
      hasCut = true;
      void socket.close();
      void server.close();
    });
  });
  await web.page.goto(await host.ok("web", "--no-open"));
  await web.choose("Actions for cut", "Snapshots");
  await web.choose("Actions for old", "Restore the workspace");
  await agree(web, "Restore");
  await web.sees(/may still go on.*netclode snapshots restore cut /);
  await expect.poll(() => files.sh("cat file || true")).toBe("old");
  await web.button("Undo").click();
  await agree(web, "Restore");
  await web.sees("Restored the workspace");
  expect(await files.sh("cat file")).toBe("new");
});

test("on a full disk a restore needs a second yes, and a fork that fails says why", EXTRA, async () => {
  // This restic finds no room for the snapshot before a restore, or for the whole of one that is forked.
  const bin = scratchFolder().path;
  const script = `#!/bin/sh
    case "$*" in *--include=*) ;; *kind=undo* | *" restore "*) echo "no space left on device" >&2; exit 1 ;; esac
    exec ${findProgram("restic")} "$@"`;
  writeFileSync(join(bin, "restic"), script, { mode: 0o755 });
  const full = ownLocalHost({ PATH: bin + delimiter + process.env.PATH, NETCLODE_ISOLATION: "off" });
  const { client, id, files } = await sessionWith(full, "echo old >file", { name: "full" });
  await client.snapshots.create(id, { name: "old" });
  await files.sh("echo new >file");
  const web = await browser.signedIn(full);
  await web.choose("Actions for full", "Snapshots");
  await web.choose("Actions for old", "Restore the workspace");
  await agree(web, "Restore");
  await web.sees("Nothing was restored");
  expect(await files.sh("cat file")).toBe("new");
  await web.button("Restore without a snapshot").click();
  await agree(web, "Restore");
  await web.sees("This restore cannot be undone.");
  expect(await web.button("Undo").count()).toBe(0);
  expect(await files.sh("cat file")).toBe("old");

  await web.choose("Actions for old", "Fork");
  await agree(web, "Fork");
  await web.page.locator(".toast.error").getByText("disk is full").waitFor();
  await expect.poll(() => client.sessions.list()).toMatchObject([{ id }]);
});
