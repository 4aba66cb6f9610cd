// Notifications through the built control plane and the CLI. The rules of delivery are tested beside their source.
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { block, notificationsSuite } from "../suites/notifications.js";
import { ownLocalHost, useLocalHost } from "../support/local-host.js";
import { NotificationReceiver } from "../support/notification-receiver.js";

const host = useLocalHost({ NETCLODE_PUBLIC_URL: "https://code.example.org" });

notificationsSuite(
  () => host.remote(),
  () => NotificationReceiver.start(),
);

test("a push that is owed survives a crash of the control plane, and the subscription ends with its browser", async () => {
  const admin = host.client();
  const { code } = await admin.tokens.createSignInCode();
  const token = await host.remote(code).client().tokens.redeemSignInCode();
  const page = host.remote(token.secret).client();
  const browser = (await NotificationReceiver.start()).browser(await page.notifications.pushKey());
  expect(await page.notifications.subscribe(browser.subscription)).toMatchObject({ format: "push", tokenId: token.id });

  browser.answers.push(() => {});
  const id = await host.session({ name: "api" });
  await block(admin, id, "Run the tests?");
  await browser.nth(1);
  await host.killServer();
  await host.server.start();
  expect(await browser.nth(2)).toMatchObject({
    claims: { sub: "https://code.example.org" },
    headers: { urgency: "high", ttl: "86400" },
    json: { title: "api needs permission", body: "Run the tests?", sessionId: id, terminal: "main", needyCount: 1 },
  });

  await admin.tokens.revoke(token.id);
  expect(await admin.notifications.list()).toEqual([]);
});

test("the CLI adds, tests, lists and removes webhooks, and shows no secret", async () => {
  const receiver = await NotificationReceiver.start();
  const [good, bad] = [receiver.webhook(), receiver.webhook()];
  bad.usualAnswer = (response) => response.writeHead(403).end("invalid_token");
  const [goodId, badTarget, refused] = await Promise.all([
    host.ok("notifications", "add", good.url),
    host.json("notifications", "add", bad.url, "--format", "Slack"),
    host.run(["notifications", "add", "not a URL"]),
  ]);
  expect(badTarget).toMatchObject({ format: "slack", url: `${receiver.url}/…${bad.url.slice(-4)}`, lastFailure: null });
  expect(refused).toMatchObject({ code: 1, stderr: "netclode: The URL must start with https:// or http://.\n" });

  const tested = await host.run(["notifications", "test"]);
  expect(tested).toMatchObject({ code: 1, stderr: `netclode: The test was not delivered to ${badTarget.id}.\n` });
  expect(tested.stdout).toMatch(new RegExp(`^${goodId} +json .* delivered$`, "m"));
  expect(good.received).toMatchObject([{ json: { terminal: null, url: "https://code.example.org/" } }]);
  const listed = await host.ok("notifications", "list");
  expect(listed).toMatch(new RegExp(`^${badTarget.id} +slack .*Z It answered 403 Forbidden: invalid_token$`, "m"));
  expect(listed + tested.stdout + host.log()).not.toContain(new URL(bad.url).pathname);

  await host.ok("notifications", "remove", badTarget.id.toUpperCase());
  expect(await host.json("notifications", "test")).toMatchObject([{ id: goodId, delivered: true }]);
});

test("targets of a newer format are left as they are, and everything but notifications works", async () => {
  const own = ownLocalHost();
  const path = join(own.home, "records/targets.json");
  mkdirSync(join(own.home, "records"));
  writeFileSync(path, '{"version":2}');
  const client = own.client();
  expect(await client.sessions.list()).toEqual([]);
  const { url } = (await NotificationReceiver.start()).webhook();
  await expect(client.notifications.add(url)).rejects.toThrow(/Notifications are off.*targets.json has format 2/);
  expect(readFileSync(path, "utf8")).toBe('{"version":2}');
});
