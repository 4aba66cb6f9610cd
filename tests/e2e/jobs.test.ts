// Jobs on the local backend, and the netclode command in a session that is not isolated.
import { expect, test } from "vitest";
import { jobsSuite, sh } from "../suites/jobs.js";
import { ownLocalHost, useLocalHost } from "../support/local-host.js";
import { NETCLODE } from "../support/user.js";

const host = useLocalHost();

jobsSuite(() => host);

test("the full CLI inside a session means that session only where none is named", async () => {
  const plain = ownLocalHost({ NETCLODE_ISOLATION: "off" });
  const client = plain.client();
  const [own, other] = await Promise.all([client.sessions.create(), client.sessions.create({ name: "other" })]);
  await client.jobs.run(other, ["echo", "there"], { name: "say" });
  await client.jobs.wait(other, "say");
  const script = `netclode jobs run --name say -- echo here; "$NODE" "$CLI" jobs logs -f say
    "$NODE" "$CLI" jobs logs other say; "$NODE" "$CLI" notify Look`;
  const env = { NODE: NETCLODE[0], CLI: NETCLODE[1], NETCLODE_URL: plain.url, NETCLODE_TOKEN: plain.adminToken };
  expect(await client.exec(own, sh(script), { env })).toMatchObject({ code: 0, stdout: "say\nhere\nthere\n" });
  await expect.poll(() => client.sessions.get(own)).toMatchObject({ activity: { state: "done", message: "Look" } });
});

test("outside a session, an inherited NETCLODE_SESSION changes nothing", async () => {
  const user = host.with({ NETCLODE_SESSION: "inherited", HOME: host.home });
  const [notify, list] = await Promise.all([user.run(["notify", "hello"]), user.run(["jobs", "list"])]);
  expect(notify).toMatchObject({ code: 1, stderr: expect.stringContaining("works only inside a session") });
  expect(list).toMatchObject({ code: 2, stderr: expect.stringContaining("<session>") });
});
