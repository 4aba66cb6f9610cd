import { expect, test } from "vitest";
import { useLocalHost } from "../support/local-host.js";

const host = useLocalHost({ NETCLODE_IDLE_PAUSE: "3s" });

test("only a session that nobody and nothing uses is paused", async () => {
  const { sessions, terminals } = host.client();
  const attached = await host.session({ name: "attached" });
  await terminals.attach(attached, { onOutput() {} });
  const building = await host.session({ name: "building" });
  await terminals.send(building, "sleep 600\r");
  const held = await host.session({ name: "held" });
  await sessions.keepAwake(held, "1h");
  // The others would be due before this one.
  const idle = await host.session({ name: "idle" });
  await terminals.send(idle, "bash\r");

  const statuses = async () => Object.fromEntries((await sessions.list()).map(({ name, status }) => [name, status]));
  await expect.poll(statuses).toMatchObject({ idle: "paused" });
  expect(await statuses()).toEqual({ attached: "ready", building: "ready", held: "ready", idle: "paused" });
  expect((await sessions.get(idle)).statusReason).toBe("It had been idle for 3s.");

  await terminals.send(building, "\x03");
  await host.ok("sessions", "keep-awake", held, "0");
  await expect.poll(statuses).toEqual({ attached: "ready", building: "paused", held: "paused", idle: "paused" });
});
