// A program that changes its state as fast as it can, at the real pace of notifications.
import { expect, test } from "vitest";
import { useLocalHost } from "../support/local-host.js";
import { NotificationReceiver } from "../support/notification-receiver.js";

const host = useLocalHost();

const FLIPPER = `
const report = (message) => process.stdout.write("\\x1b]7501;state=blocked:msg=" + btoa(message) + "\\x1b\\\\");
let flips = 0;
const timer = setInterval(() => report("flip " + flips++), 1);
process.stdin.once("data", () => {
  clearInterval(timer);
  report("last");
});
`;

test("thousands of states make a few notifications, the last state is among them, and a hung target holds nothing up", async () => {
  const client = host.client();
  const receiver = await NotificationReceiver.start();
  const [hung, hook] = [receiver.webhook(), receiver.webhook()];
  hung.usualAnswer = () => {};
  await client.notifications.add(hung.url);
  await client.notifications.add(hook.url);
  const id = await host.session();
  await client.files.write(id, "flipper.js", FLIPPER);
  await client.terminals.send(id, "node flipper.js\r");

  await hook.nth(2);
  await client.terminals.send(id, "\r");
  await expect.poll(() => hook.received.at(-1).json.message, { timeout: 60_000 }).toBe("last");
  expect(hook.received.length).toBeLessThanOrEqual(4);
  expect(hung.received.length).toBeLessThanOrEqual(4);
});
