import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { TunnelProxy } from "#clients/cli/browser/tunnel-proxy.js";
import { signalProcess } from "#lib/host/process-identity.js";
import { EXTRA } from "../support/extra-tag.js";
import { PROMPT } from "../support/pty-program.js";
import { PHONE, useBrowser, WebPage } from "./support/browser.js";
import { usePageHost } from "./support/page-host.js";

const host = usePageHost();
const browser = useBrowser();
const upTo = (count: number) => Array.from({ length: count }, (_, index) => index + 1);
const numbersIn = (text: string) => [...text.matchAll(/out-(\d+)\./g)].map(([, number]) => Number(number));

test("with the connection cut five times, each line arrives once and in order, both ways", async () => {
  const { user, proxy } = await host.behindProxy();
  const { id, web, page } = await browser.atPrompt(user);
  await web.enter("stty -echo; (for i in $(seq 150); do echo out-$i.; sleep .02; done &); cat > typed; stty echo");
  await web.waitFor("out-1");
  for (const number of upTo(25)) {
    if (number % 5 === 0) {
      const before = proxy.accepted;
      proxy.cut();
      await page.keyboard.type(`${number}`);
      await expect.poll(() => proxy.accepted).toBeGreaterThan(before);
      await page.keyboard.press("Enter");
    } else await page.keyboard.type(`${number}\n`);
  }
  await web.waitFor("out-150.");
  await page.keyboard.press("Control+D");
  await web.waitFor(PROMPT);
  expect(readFileSync(join(host.workspace(id), "typed"), "utf8")).toBe(`${upTo(25).join("\n")}\n`);
  expect(numbersIn(await web.allText())).toEqual(upTo(150));
});

test("an outage is shown, and the keys and the resize made during it count afterwards", async () => {
  const { user, proxy } = await host.behindProxy();
  const { id, web, page } = await browser.atPrompt(user);
  const area = await page.locator(".screen").boundingBox();
  proxy.down();
  await web.sees("Offline. Typing is kept for 90 s.");
  expect(await page.locator(".screen").boundingBox()).toEqual(area);
  const rows = await web.rows.count();
  await page.setViewportSize({ width: 900, height: 400 });
  await expect.poll(() => web.rows.count()).toBeLessThan(rows * 0.6);
  await web.enter("echo late-$((6*7))");
  proxy.mend();
  await web.waitFor("late-42");
  await page.getByText("Offline").waitFor({ state: "detached" });
  const difference = async () => (await host.client().terminals.list(id))[0].rows - (await web.rows.count());
  await expect.poll(difference).toBe(0);
  expect(await web.rows.count()).toBeLessThan(rows * 0.6);
  expect(await web.button(/Fit here/).count()).toBe(0);
});

test("a connection that goes silent without closing is noticed and replaced", async () => {
  const { user, proxy } = await host.behindProxy();
  const { web } = await browser.atPrompt(user);
  proxy.stall();
  proxy.mend();
  await web.enter("echo stalled-$((6*7))");
  await web.waitFor("stalled-42");
});

test("a hidden page holds no connection and makes no call, and then resumes with nothing lost", async () => {
  const { id, web, page } = await browser.atPrompt(host, PHONE);
  const { terminals } = host.client();
  await page.clock.install();
  await page.reload();
  await web.waitFor(PROMPT);
  await web.setHidden(true);
  await expect.poll(() => terminals.list(id)).toMatchObject([{ viewers: 0 }]);
  const activity = [];
  page.on("websocket", (socket) => activity.push(socket.url()));
  page.on("request", (request) => activity.push(request.url()));
  await terminals.send(id, "seq -f out-%g. 3000\r");
  await expect.poll(() => terminals.peek(id)).toContain("out-3000.");
  await page.clock.runFor(600_000);
  expect(activity).toEqual([]);
  expect(await web.screen()).not.toContain("out-");
  await web.setHidden(false);
  await web.waitFor("out-3000.");
  expect(numbersIn(await web.allText())).toEqual(upTo(3000));

  await web.setHidden(true);
  await expect.poll(() => terminals.list(id)).toMatchObject([{ viewers: 0 }]);
  await terminals.send(id, "yes $(printf %050d 0) | head -n 110000; echo end-$((6*7))\r");
  await expect.poll(() => terminals.peek(id)).toContain("end-42");
  await web.setHidden(false);
  // The toast comes as the redraw begins, and on a busy machine it has gone by the time that ends.
  await web.sees("Much was printed meanwhile");
  await web.waitFor("end-42");
});

test("a flood can be left, returned to and stopped with Ctrl+C", async () => {
  const { web, page } = await browser.atPrompt(host);
  await web.enter("yes");
  await web.waitFor(/^y\ny\n/);
  await web.button("All sessions").click();
  await page.getByRole("link").click();
  await web.waitFor(/^y\ny\n/);
  await page.keyboard.press("Control+C");
  await web.waitFor(PROMPT);
});

test("seven tabs work over plain HTTP, and outlive a crash of the control plane", EXTRA, async () => {
  const { web, page } = await browser.atPrompt(host);
  const tabs = [web];
  while (tabs.length < 7) {
    tabs.push(new WebPage(await page.context().newPage()));
    await tabs.at(-1).page.goto(page.url());
    await tabs.at(-1).waitFor(PROMPT);
  }
  await host.killServer();
  await host.server.start();
  for (const [index, tab] of tabs.entries()) {
    await tab.enter(`echo tab-$((${index}))`);
    await tab.waitFor(`tab-${index}`);
  }
  for (const tab of tabs) await tab.waitFor("tab-6");
});

test("a page behind a tunnel carries on when that is reopened on another port", async () => {
  let tunnel = await host.behindProxy();
  const locate = async () => ({ url: tunnel.user.env.NETCLODE_URL, token: "" });
  const port = await TunnelProxy.open({ label: "", advice: "", locate, close() {} });
  onTestFinished(() => port.close());
  const web = await browser.signedIn(host.remote(undefined, port.url), await host.session());
  await web.waitFor(PROMPT);
  tunnel.proxy.close();
  await web.sees("Offline");
  tunnel = await host.behindProxy();
  await web.enter("echo reopened-$((6*7))");
  await web.waitFor("reopened-42");
});

test("when the agent is killed the page says so, and a shell opens again", async () => {
  const { id, web } = await browser.atPrompt(host);
  signalProcess(host.sandboxProcess(id), "SIGKILL");
  await web.sees(/The shell has gone|This session (has failed|is paused)/);
  await web.button(/^(Restart|Try again|Resume)$/).click();
  await web.waitFor(/^[^\n]*\$$/);
  await web.enter("echo back-$((6*7))");
  await web.waitFor("back-42");
});
