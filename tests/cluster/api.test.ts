// The API as users and operators' tools reach it, through the Service.
import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { accessSuite } from "../suites/access.js";
import { namingSuite } from "../suites/naming.js";
import { permissionsSuite } from "../suites/permissions.js";
import { previewsSuite } from "../suites/previews.js";
import { NotificationReceiver } from "../support/notification-receiver.js";
import { ownAddress, replicas, useInstallation } from "./support/installation.js";

const netclode = useInstallation();
const output = async (program: string, ...args: string[]) => (await promisify(execFile)(program, args)).stdout;

const admin = () => netclode.remote;

accessSuite(admin);
permissionsSuite(admin);
namingSuite(admin);
previewsSuite(admin);

test("grpcurl and buf curl find methods by reflection and call them", async () => {
  const header = `Authorization: Bearer ${netclode.token}`;
  const { host } = new URL(netclode.url);
  const grpcurl = (...args: string[]) => output("grpcurl", "-plaintext", "-H", header, ...args);
  expect(await grpcurl(host, "list")).toContain("netclode.v1.SessionService");
  const made = JSON.parse(
    await grpcurl("-d", '{"name": "by-grpcurl"}', host, "netclode.v1.SessionService/CreateSession"),
  );
  expect(made.session.name).toBe("by-grpcurl");

  const flags = ["--http2-prior-knowledge", "-H", header, "--reflect-header", "*", "-d", '{"session": "by-grpcurl"}'];
  const found = JSON.parse(
    await output("npx", "buf", "curl", ...flags, `${netclode.url}/netclode.v1.SessionService/GetSession`),
  );
  expect(found.session.id).toBe(made.session.id);
});

test("by default a notification may not go to a private address", async () => {
  const { notifications } = netclode.connect({
    token: (await netclode.admin.tokens.create(`ada-${Date.now()}`)).secret,
  });
  const receiver = await NotificationReceiver.start(await ownAddress());
  await expect(notifications.add(receiver.webhook().url)).rejects.toMatchObject({
    reason: "forbidden",
    message: expect.stringMatching(/not a public address.*NETCLODE_NOTIFICATION_RANGES/),
  });
  expect(await notifications.list()).toEqual([]);
});

test("each replica serves health without a token, and metrics on a port of their own", async () => {
  await netclode.admin.sessions.create();
  const read = async (url: string) => (await fetch(url)).text();
  for (const { host, url } of await replicas()) {
    for (const path of ["/healthz", "/readyz"]) expect((await fetch(url + path)).status).toBe(200);
    expect(await read(`${url}/metrics`)).not.toContain("netclode_sessions");
    await expect.poll(() => read(`http://${host}:9090/metrics`)).toMatch(/netclode_sessions\{status="ready"\} [1-9]/);
  }
});
