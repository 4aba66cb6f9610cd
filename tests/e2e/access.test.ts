import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { accessSuite } from "../suites/access.js";
import { ownLocalHost, useLocalHost } from "../support/local-host.js";

const host = useLocalHost({
  NETCLODE_MAX_SESSIONS_PER_USER: "2",
  NETCLODE_MAX_CPUS: "4",
  NETCLODE_MAX_MEMORY: "8 GiB",
  NETCLODE_MAX_DISK: "50G",
});

accessSuite(() => host.remote());

test("tokens are stored as hashes, and never logged", async () => {
  const token = await host.ok("tokens", "create", "someone");
  expect(token).toMatch(/^ncl_\w+$/);
  await host.remote(token).ok("ls");
  expect(readFileSync(join(host.home, "credentials.json"), "utf8")).not.toContain(token.split("_")[2]);
  expect(host.log()).not.toContain("ncl_");
});

test("revoking the first admin token replaces it", async () => {
  const own = ownLocalHost();
  const [{ id }] = await own.json("tokens", "list");
  const old = own.adminToken;
  await own.ok("tokens", "revoke", id);
  expect((await own.remote(old).run(["ls"])).stderr).toContain("wrong or was revoked");
  await own.server.stop();
  expect((await own.json("tokens", "list")).map((token) => token.id)).not.toContain(id);
});

test("a user's sessions are limited in number, even when asked for at once, but a retry is not refused", async () => {
  const user = host.remote(await host.ok("tokens", "create", "limited"));
  const { sessions } = user.client();
  const results = await Promise.allSettled(
    ["a", "b", "c", "d"].map((requestId) => sessions.create({ requestId, name: requestId })),
  );
  const made = results.flatMap(({ value }) => value ?? []);
  expect(made).toHaveLength(2);
  expect(await user.run(["sessions", "create"])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("The limit is 2 sessions"),
  });
  expect((await sessions.create({ requestId: made[0].name })).id).toBe(made[0].id);
  await user.ok("sessions", "delete", ...made.map(({ id }) => id));
});

test.each([
  ["--cpus", "4.5", "CPUs is 4,"],
  ["--memory", "9G", "memory is 8 GiB,"],
  ["--disk", "1Ti", "disk is 50 GiB,"],
])("%s %s is refused with the limit", async (flag, value, limit) => {
  expect(await host.run(["sessions", "create", flag, value])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining(limit),
  });
});
