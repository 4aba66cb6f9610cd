import { randomBytes } from "node:crypto";
import { expect, test } from "vitest";
import { EXTRA } from "../support/extra-tag.js";
import { DESKTOP, useBrowser } from "./support/browser.js";
import { type NginxOptions, startNginx } from "./support/nginx.js";
import { usePageHost } from "./support/page-host.js";

const host = usePageHost();
const browser = useBrowser();
const ATTACHED = /TerminalService\/Attach HTTP\/1.1" 101/g;

async function behindNginx(options: NginxOptions) {
  const nginx = await startNginx(host.url, options);
  return { nginx, user: host.remote(undefined, nginx.url).with({ NODE_EXTRA_CA_CERTS: nginx.certificateFile }) };
}

test.for(["", "ssl", "ssl http2"] as const)("the CLI falls back to WebSockets behind `listen %s`", async (front) => {
  const { nginx, user } = await behindNginx({ front });
  const id = await user.ok("sessions", "create");
  host.deleteLater(id);
  const shell = await user.shell([id]);
  shell.type("for i in $(seq 100); do echo out-$i.; sleep .02; done\r");
  await shell.waitFor("out-1");
  nginx.reload();
  await expect.poll(() => nginx.accessLog().match(ATTACHED)).toHaveLength(1);
  await shell.waitFor("out-100.");
  expect(shell.text().match(/out-\d+\./g)).toEqual(Array.from({ length: 100 }, (_, index) => `out-${index + 1}.`));
  shell.type("seq 20000; exit 7\r");
  expect(await shell.exited).toBe(7);
  expect(shell.text()).toContain("19999\n20000\n");

  const input = randomBytes(6_000_000);
  const { code, bytes } = await user.run(["exec", id, "--", "sh", "-c", "cat; exit 3"], { input });
  expect([code, bytes.equals(input)]).toEqual([3, true]);
  expect((await user.with({ NETCLODE_TOKEN: "ncl_wrong" }).run(["ls"])).stderr).toContain("token is wrong");
  expect(nginx.accessLog()).not.toContain("ncl_");
});

test(
  "the page works under a path behind TLS, and both clients idle past three of the proxy's time-outs",
  EXTRA,
  async () => {
    const { nginx, user } = await behindNginx({ front: "ssl http2", prefix: "/netclode", idleSeconds: 7 });
    const id = await host.session();
    const web = await browser.signedIn(user, id, { ...DESKTOP, ignoreHTTPSErrors: true });
    const shell = await user.shell([id]);
    shell.type("sleep 21; echo idle-$((6*7))\r");
    await shell.waitFor("idle-42");
    await web.waitFor("idle-42");
    expect(nginx.accessLog()).not.toMatch(/" 101 /);
    nginx.reload();
    await expect.poll(() => nginx.accessLog().match(ATTACHED)).toHaveLength(2);
    await web.enter("echo reloaded-$((6*7))");
    await web.waitFor("reloaded-42");
  },
);

test("a proxy that drops WebSockets is named as the cause", async () => {
  const { user } = await behindNginx({ passesWebSockets: false });
  const id = await host.session();
  const { code, stderr } = await user.run(["exec", id, "--", "true"]);
  expect([code, stderr]).toEqual([255, expect.stringContaining("does not pass WebSockets")]);
  const web = await browser.signedIn(user);
  await web.sees("does not pass WebSockets");
});

test("behind a proxy that hides the page's address, the page names the setting to change", async () => {
  const { user } = await behindNginx({ passesHost: false });
  const web = await browser.signedIn(user);
  await web.sees("Set NETCLODE_PUBLIC_URL there");
});
