// What was stored in the first format of secrets, rules and the network log still opens.
import { cpSync } from "node:fs";
import { expect, test } from "vitest";
import { GatewayFiles } from "#lib/gateway/local-files.js";
import { SECRET_RECORDS } from "#lib/gateway/records.js";
import { readRecordFile } from "#lib/records/record-files.js";
import { ownLocalHost } from "../support/local-host.js";

test("a fenced session opens with its rules, its placeholder, its secret and its log", async () => {
  const host = ownLocalHost();
  cpSync(new URL("../fixtures/network-1", import.meta.url), host.home, { recursive: true });
  const key = new GatewayFiles(host.server.files).readKey();
  expect(readRecordFile(host.home, SECRET_RECORDS).map((secret) => key.unseal(secret))).toEqual(["sk-made-up-value"]);

  const client = host.client();
  expect(await client.network.get("fenced")).toEqual({
    fenced: true,
    rules: [
      { host: "@npm", allowed: true },
      { host: "host.netclode.internal:1", allowed: true },
      { host: "registry.yarnpkg.com", allowed: false },
    ],
    secrets: [{ name: "API_KEY", hosts: ["api.example.test"] }],
  });
  const script = "cat notes; echo $API_KEY; curl -s -o /dev/null -w '%{http_code}' http://refused.test";
  expect(await client.exec("fenced", ["sh", "-c", script])).toMatchObject({
    stdout: "kept\nsk-netclode4180628a09a1a1f9607c9d758cab00793f7de5ee\n403",
  });
  expect(await client.network.log("fenced")).toMatchObject([
    { host: "refused.test", port: 80, allowed: false, count: 3 },
  ]);
});
