// One session for the tests of a file, and its explorer in a browser.
import { join } from "node:path";
import type { Page } from "playwright-core";
import { beforeAll } from "vitest";
import { PROMPT } from "../../support/pty-program.js";
import { expectAccessible } from "./accessibility.js";
import { DESKTOP, SMALL_PHONE, useBrowser } from "./browser.js";
import { usePageHost } from "./page-host.js";

export function useExplorer() {
  const host = usePageHost();
  const browser = useBrowser();
  const session = { id: "" };
  beforeAll(async () => {
    session.id = await host.ok("sessions", "create");
  });
  /** Where the host sees a path of the workspace. */
  const at = (path: string) => join(host.workspace(session.id), path);
  const explore = async (device = DESKTOP, user = host.remote()) => {
    const web = await browser.signedIn(user, session.id, device);
    await web.waitFor(PROMPT);
    await web.button("Files").click();
    await web.page.locator("button.entry").first().waitFor();
    return web;
  };
  return { host, session, at, explore };
}

/** Checks what is on show at a phone's size and at a desktop's, and ends at the size that the page had. */
export async function expectAccessibleAtBothSizes(page: Page) {
  const own = page.viewportSize();
  for (const { viewport } of [SMALL_PHONE, DESKTOP]) {
    await page.setViewportSize(viewport);
    // The page hears of the size in its next frame. A check that overlapped with that would see half of each layout.
    await page.evaluate(() => new Promise((resolve) => requestAnimationFrame(() => requestAnimationFrame(resolve))));
    await expectAccessible(page);
  }
  await page.setViewportSize(own);
}
